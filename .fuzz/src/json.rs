//! Holds the JSON scanner to what jiter accepts, and to the values that serde_json finds.

use std::collections::HashMap;

use serde_json::value::RawValue;

use crate::format::json::{self, Paths, Scanner, Slot};

const WANTED: [&[&str]; 9] =
    [&["a"], &["b"], &["é"], &[""], &["a", "a"], &["a", "b"], &["a", "b", "c"], &["c", "d"], &["a_rather_long_key"]];

/// One scanner reads them all, so later ones meet the shape that it learned.
pub fn check(documents: &[Vec<u8>]) {
    let mut paths = Paths::default();
    let slots = WANTED.map(|keys| -> Vec<Slot> {
        let child = |parent: &mut Slot, key: &&str| {
            *parent = paths.child(*parent, key);
            Some(*parent)
        };
        keys.iter().scan(Paths::ROOT, child).collect()
    });
    let other_case = [paths.other_case("b")];
    let mut scanner = Scanner::new(&paths);
    for document in documents {
        let scanned = scanner.scan(document);
        let Ok(text) = str::from_utf8(document) else {
            assert!(scanned.is_err());
            continue;
        };
        let verdict = json::validate(text);
        let may_pass_a_limit = text.len() > 4300 || text.matches(['[', '{']).count() >= 200;
        assert!(scanned.is_ok() == verdict.is_ok() || may_pass_a_limit, "{text:?}: jiter says {verdict:?}");
        let (Ok(scanned), Ok(())) = (scanned, verdict) else { continue };
        assert_eq!(scanned.get(&other_case), Scanner::new(&paths).scan(document).unwrap().get(&other_case));
        for (keys, slots) in WANTED.iter().zip(&slots) {
            if let Ok(expected) = value_at(text, keys) {
                assert_eq!(scanned.get(slots), expected, "{keys:?} of {text:?}");
            }
            scanned.get(slots).into_iter().for_each(check_string);
        }
        check_string(text.trim_ascii());
        check_jsonb(text);
    }
}

/// Fails if a key holds half a surrogate pair, which serde_json refuses.
fn value_at<'a>(json: &'a str, keys: &[&str]) -> serde_json::Result<Option<&'a str>> {
    let Some((key, rest)) = keys.split_first() else { return Ok(Some(json)) };
    if !json.trim_ascii_start().starts_with('{') {
        return Ok(None);
    }
    let members: HashMap<String, &RawValue> = serde_json::from_str(json)?;
    members.get(*key).map_or(Ok(None), |value| value_at(value.get(), rest))
}

fn check_string(json: &str) {
    if json.starts_with('"') {
        let expected = serde_json::from_str::<String>(json).ok().filter(|text| !text.contains('\0'));
        assert_eq!(json::unquote(json).ok().as_deref(), expected.as_deref(), "{json}");
        assert_eq!(json::check_strings(json).is_ok(), expected.is_some(), "{json}");
    }
}

fn check_jsonb(json: &str) {
    if let Some(normal) = json::normalized(json).ok().filter(|normal| normal.len() < 4300) {
        assert_eq!(json::normalized(&normal).as_ref(), Ok(&normal), "{json}");
    }
}
