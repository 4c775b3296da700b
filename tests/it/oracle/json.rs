//! The operators `->`, `->>`, `#>` and `#>>` on json and jsonb, and what counts as JSON.

use super::dice::{Dice, scaled};
use super::documents::{document, members};
use super::settings::PLAIN;
use super::trial::{Trial, message};

const KEYS: &[&str] = &["'[ab]'", "'[ab]'", "0|1|-1", "'(aa|A|0|é|)'|2|-2"];
const PATHS: &[&str] =
    &[r"'\{[ab](,[ab])?\}'", r"'\{([ab]|0|-1),([ab]|0|1|-1)\}'", r#"'\{(0|a,NULL|" 1"|\+0|01|"")?\}'"#];

fn step(dice: &mut Dice, as_text: &str) -> String {
    let (operator, patterns) = dice.pick(&[("->", KEYS), ("#>", PATHS)]);
    format!(" {operator}{as_text} {}", dice.matching(patterns))
}

fn whole_message(dice: &mut Dice) -> String {
    let members = members(dice, 2);
    match dice.below(8) {
        0 => format!(" [1, {}]\n", document(dice, 2)),
        // Damage could turn an escape into a fault that the loader may pass over.
        1 if !members.contains("\\u") => message(&dice.damaged(&members)),
        _ => message(&members),
    }
}

#[test]
fn json_operators_find_what_the_server_finds() {
    let (mut dice, mut trial) = (Dice::new("json"), Trial::new(&PLAIN));
    // The last two are documents that the scan has not seen.
    for root in ["jdata", "jdata::jsonb", "(jdata->'a')::jsonb", "(jdata::text || ' ')::json", "jdata::text::jsonb"] {
        let mut paths = vec![String::new()];
        for (inner_steps, as_text) in [(0, ""), (0, ">"), (1, ""), (1, ">"), (2, ">")].repeat(3) {
            let inner: String = (0..inner_steps).map(|_| step(&mut dice, "")).collect();
            paths.push(inner + &step(&mut dice, as_text));
        }
        for path in paths {
            let messages = (0..scaled(30)).map(|_| whole_message(&mut dice)).collect();
            assert!(trial.add_guarded(&format!("{root}{path}"), messages), "the server refuses {root}{path}");
        }
    }
    trial.run().all_compiled().has_shares(12, 1, 15);
}

#[test]
fn a_negative_index_in_a_path_counts_as_on_the_server() {
    let mut trial = Trial::new(&PLAIN);
    for root in ["jdata", "jdata::jsonb"] {
        let messages = [r#""a":[1,2,3]"#, r#""b":[0],"a":[1,2,3]"#, r#""a":[1,2],"a":[3,4,5]"#].map(message);
        assert!(trial.add_guarded(&format!("{root} #>> '{{a,-1}}'"), messages.into()));
    }
    trial.run().all_compiled().has_shares(100, 0, 34);
}

#[test]
fn repeated_keys_resolve_as_on_the_server() {
    let (mut dice, mut trial) = (Dice::new("repeats"), Trial::new(&PLAIN));
    let member =
        &[r#""a": ?(null|1|\[\{"a":2\}\]|\{("[ab]":(3|null|\{"[ab]":[4-6]\}),){0,2}"[ab]":(7|\{"[ab]":[89]\})\})"#];
    for root in ["jdata", "jdata::jsonb"] {
        for path in ["->'a'->>'b'", "#>>'{a,b}'", "#>'{a,a}'->>'b'", "->'a'#>'{a,b}'", "#>'{a,0,a}'", "#>>'{a,b,a}'"] {
            let repeats = |_| message(&[(); 3].map(|()| dice.matching(member)).join(","));
            assert!(trial.add_guarded(&format!("{root}{path}"), (0..scaled(40)).map(repeats).collect()));
        }
    }
    trial.run().all_compiled().has_shares(10, 0, 0);
}

/// The loader steps over the middle one of three members, and each message but the first may be damaged there.
fn step_over(purpose: &str, value: impl Fn(&mut Dice) -> String) {
    let (mut dice, mut trial) = (Dice::new(purpose), Trial::new(&PLAIN));
    let messages = (0..scaled(1500)).map(|nth| {
        let value = value(&mut dice);
        message(&format!(r#""unread":{},"last":{nth}"#, if nth % 2 == 1 { dice.damaged(&value) } else { value }))
    });
    assert!(trial.add_guarded("jdata->>'last'", messages.collect()));
    trial.run().all_compiled().has_shares(50, 5, 0);
}

#[test]
fn arrays_of_like_objects_are_judged_as_on_the_server() {
    let element = |dice: &mut Dice| {
        if dice.one_in(12) {
            return dice.pick(&["7", "{}", "[{}]", r#"{"n":1}"#, r#"{"n":1, "in":2}"#]).to_owned();
        }
        let leaf = &[r#"-?[1-9](\.5)?|true|"[a\]\},]{0,3}"|\[\]|\{\}"#];
        let [a, b, c, d] = [(); 4].map(|()| dice.matching(leaf));
        format!(r#"{{"n":{a}, "in":{{"x":{b},"none":{{}}}},"list":[{{"y":{c}}},{{"y":{d}}}]}}"#)
    };
    step_over("arrays", |dice| {
        format!("[{}]", (0..=dice.below(4)).map(|_| element(dice)).collect::<Vec<_>>().join(","))
    });
}

#[test]
fn long_strings_of_escapes_are_judged_as_on_the_server() {
    let text = &[r#""([a-c é]{1,9}|\\["\\/bfnrt]|(\\\\){1,5}|\\u(12eF|Ab19)){0,60}""#];
    step_over("escapes", |dice| dice.matching(text));
}
