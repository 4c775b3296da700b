//! Takes excluded fields out of a document.

use std::borrow::Cow;

use super::{elements, members};

/// Valid JSON without what the dotted, lower-case `paths` name.
///
/// It errs on the side of removing: in any letter case, in every element of an array on the way,
/// and whether a dot separates two keys or is part of one. `None` if it cannot look inside.
pub fn without<'a>(json: &'a str, paths: &[&str]) -> Option<Cow<'a, str>> {
    let mut has_changed = false;
    let mut scrub = |json: &'a str, paths: &[&str]| {
        let kept = if paths.is_empty() { Cow::Borrowed(json) } else { without(json, paths)? };
        has_changed |= matches!(kept, Cow::Owned(_));
        Some(kept)
    };
    match json.trim_ascii_start().as_bytes().first() {
        Some(b'{') => {
            let all = members(json)?;
            let kept = all.iter().filter_map(|(key, value)| {
                let lower = key.to_lowercase();
                let beneath: Vec<&str> =
                    paths.iter().filter_map(|path| path.strip_prefix(&lower)?.strip_prefix('.')).collect();
                (!paths.contains(&lower.as_str())).then(|| Some((key, scrub(value, &beneath)?)))
            });
            let kept: Vec<_> = kept.collect::<Option<_>>()?;
            if has_changed || kept.len() < all.len() {
                let kept: Vec<String> = kept
                    .iter()
                    .map(|(key, value)| format!("{}:{value}", serde_json::Value::from(key.as_str())))
                    .collect();
                return Some(format!("{{{}}}", kept.join(",")).into());
            }
        }
        Some(b'[') => {
            let is_index = |step: &str| step.parse::<i64>().is_ok();
            if paths.iter().any(|path| is_index(path)) {
                return Some(Cow::Owned("[]".into()));
            }
            let past_index = paths
                .iter()
                .map(|path| path.split_once('.').filter(|(step, _)| is_index(step)).map_or(*path, |(_, rest)| rest));
            let paths: Vec<&str> = past_index.collect();
            let kept: Vec<Cow<'_, str>> =
                elements(json)?.into_iter().map(|element| scrub(element, &paths)).collect::<Option<_>>()?;
            if has_changed {
                return Some(format!("[{}]", kept.join(",")).into());
            }
        }
        _ => {}
    }
    Some(Cow::Borrowed(json))
}
