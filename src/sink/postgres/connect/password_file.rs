//! Reads libpq's password file.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The first line of a `.pgpass` file that matches host, port, database and user.
pub(super) fn look_up(path: &Path, wanted: [&str; 4]) -> Option<String> {
    if fs::metadata(path).ok()?.permissions().mode() & 0o077 != 0 {
        tracing::warn!("{} is ignored because others can read it; run chmod 600 on it", path.display());
        return None;
    }
    fs::read_to_string(path).ok()?.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let mut fields = vec![String::new()];
        let mut letters = line.chars();
        while let Some(letter) = letters.next() {
            match letter {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(letters.next()),
                other => fields.last_mut()?.push(other),
            }
        }
        // libpq calls its built-in socket folder localhost. Which folder that is depends on its build.
        if fields[0] == "localhost" && wanted[0].starts_with('/') {
            fields[0] = wanted[0].to_owned();
        }
        let is_match = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.get(4).filter(|_| is_match).cloned()
    })
}
