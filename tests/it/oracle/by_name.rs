//! Matching by name, against SQL that spells out its rules.

use super::dice::{Dice, scaled};
use super::documents::scalar;
use super::settings::NEW_YORK;
use super::trial::{Trial, message};
use super::types::{self, Target};

/// The rule for one JSON value, given as the SQL `json`, in a column or element of type `ty`.
fn rule(json: &str, ty: &str) -> String {
    let text = format!("({json} #>> '{{}}')");
    match ty {
        "json" | "jsonb" => format!("CASE WHEN json_typeof({json}) <> 'null' THEN ({json})::{ty} END"),
        "timestamptz" => {
            format!("CASE json_typeof({json}) WHEN 'number' THEN to_timestamp({text}::float8) ELSE {text}::{ty} END")
        }
        "date" | "timestamp" => format!(
            "CASE WHEN json_typeof({json}) = 'number' OR {text} ~ ':.*[-+Z]'
            THEN (({}) AT TIME ZONE 'UTC')::{ty} ELSE {text}::{ty} END",
            rule(json, "timestamptz")
        ),
        _ => format!("{text}::{ty}"),
    }
}

fn value(dice: &mut Dice, target: &Target, ty: &str) -> String {
    let text = dice.matching(target.spellings.ordinary);
    match ty {
        _ if dice.one_in(10) => "null".into(),
        "json" | "jsonb" => text,
        "date" | "timestamp" | "timestamptz" if dice.one_in(3) => dice.matching(&[r"1[0-9]{9}(\.25|\.5)?"]),
        _ => scalar(dice, &text),
    }
}

#[test]
fn matching_by_name_reads_ordinary_values_as_the_server_does() {
    let (mut dice, mut trial) = (Dice::new("by name"), Trial::new(&NEW_YORK));
    for target in types::all() {
        let (key, ty) = (trial.next_key(), target.unlimited.trim_end_matches("[]"));
        let json = format!("jdata->'{key}'");
        let elements = format!("ARRAY(SELECT {} FROM json_array_elements({json}) element)", rule("element", ty));
        let one_message = |_| {
            let count = if target.is_array { dice.below(4) } else { 1 };
            let values = (0..count).map(|_| value(&mut dice, &target, ty)).collect::<Vec<_>>().join(", ");
            message(&if target.is_array { format!(r#""{key}":[{values}]"#) } else { format!(r#""{key}":{values}"#) })
        };
        let messages = (0..scaled(12)).map(one_message).collect();
        trial.add(&target.name, None, &if target.is_array { elements } else { rule(&json, ty) }, messages);
    }
    trial.run().all_compiled().has_shares(70, 3, 0);
}
