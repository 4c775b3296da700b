//! JSON text with few distinct keys, so that paths are found and keys repeat.

use super::dice::Dice;

const KEYS: &[&str] = &["[ab]", "[ab]", "[ab]", r"\\u0061|aa|A|0|1|-1|é|\\u00e9||a b"];

const SCALARS: &[&str] = &[
    "null|true|false|[0-9]",
    r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{0,3}0)?([eE][-+]?[0-9]{1,2})?",
    r#""([a-c é😀\x7f{}\[\],:]|1e99999|\\["\\/bfnrt]|\\u00(1f|e9|22|7F)|\\ud83d\\uDE00|\\\\u0000){0,4}""#,
];

fn spaced(dice: &mut Dice, text: &str) -> String {
    let mut space = || dice.pick(&["", "", "", "", " ", "\n", "\t\r "]);
    [space(), text, space()].concat()
}

/// The members of an object, with no braces.
pub(super) fn members(dice: &mut Dice, depth: usize) -> String {
    let member = |dice: &mut Dice| {
        let key = format!("\"{}\"", dice.matching(KEYS));
        format!("{}:{}", spaced(dice, &key), document(dice, depth))
    };
    (0..=dice.below(4)).map(|_| member(dice)).collect::<Vec<_>>().join(",")
}

pub(super) fn document(dice: &mut Dice, depth: usize) -> String {
    let text = match dice.below(12) {
        0..5 if depth > 0 => format!("{{{}}}", members(dice, depth - 1)),
        5..8 if depth > 0 => {
            format!("[{}]", (0..=dice.below(3)).map(|_| document(dice, depth - 1)).collect::<Vec<_>>().join(","))
        }
        // Half of these are out of jsonb's range.
        8 if dice.one_in(20) => dice.matching(&[r"1e-1638[34]|0\.0e-1638[23]|1E\+13107[2-9]|0e[1-9]0{5,9}"]),
        9 => dice.pick(&["{}", "[]", "{ }", "[ ]", "\"\"", "-0", "-0.0"]).to_owned(),
        _ => dice.matching(SCALARS),
    };
    spaced(dice, &text)
}

/// `text` as a JSON string, or as itself at times if it is a number or a truth value.
pub(super) fn scalar(dice: &mut Dice, text: &str) -> String {
    let is_bare = serde_json::from_str(text).is_ok_and(|it: serde_json::Value| it.is_number() || it.is_boolean());
    if is_bare && dice.one_in(2) { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}
