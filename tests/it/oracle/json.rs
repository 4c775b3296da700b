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
