//! Text into every type, and every type into those that SQL can cast it to.

use super::dice::{Dice, scaled};
use super::documents::scalar;
use super::settings::{LORD_HOWE_IN_TURKISH, NEW_YORK, PLAIN, SAMOA, Settings};
use super::trial::{Tally, Trial, message};
use super::types::{self, Target};

type Spell = fn(&Target, &mut Dice) -> String;

fn messages(dice: &mut Dice, key: &str, target: &Target, spell: Spell, count: usize) -> Vec<String> {
    let mut value = || {
        let text = spell(target, dice);
        scalar(dice, &text)
    };
    let values = (0..scaled(count)).map(|_| value()).chain(["null".into(), r#""a\u0000""#.into()]);
    values.map(|value| message(&format!(r#""{key}":{value}"#))).collect()
}

/// Each target is filled by a cast, and by text with no cast.
fn from_text(settings: &Settings, targets: impl Iterator<Item = Target>, spell: Spell, count: usize) -> Tally {
    let (mut dice, mut trial) = (Dice::new("casts"), Trial::new(settings));
    for target in targets {
        let count = if target.is_array { count / 3 } else { count };
        for is_cast in [true, false] {
            let key = trial.next_key();
            let text = format!("jdata->>'{key}'");
            let cast = format!("({text})::{}", if is_cast { &target.name } else { &target.unlimited });
            let messages = messages(&mut dice, &key, &target, spell, count);
            trial.add(&target.name, Some(if is_cast { &cast } else { &text }), &cast, messages);
        }
    }
    // The server would refuse these, but a fault in a string that no mapping reads costs nothing.
    trial.run_with(|message| {
        let unread = dice.pick(&["", "", "", r#""unread":"\u0000","#, r#""unread":["\ud83d"],"#]);
        format!("{{{unread}{}", &message[1..])
    })
}

#[test]
fn any_text_gives_the_servers_value_or_error_in_every_type() {
    from_text(&PLAIN, types::all(), Target::any, 36).all_compiled().has_shares(35, 25, 35);
}

#[test]
fn ordinary_text_is_read_without_the_server() {
    from_text(&NEW_YORK, types::all(), Target::ordinary, 9).all_compiled().has_shares(50, 10, 0);
}

#[test]
fn times_follow_the_databases_zone_and_date_style() {
    for settings in [NEW_YORK, LORD_HOWE_IN_TURKISH, SAMOA] {
        let dated = types::scalars().filter(|it| ["date", "timestamp", "timestamptz"].contains(&it.name.as_str()));
        from_text(&settings, dated, Target::any, 80).all_compiled().has_shares(50, 10, 60);
    }
}

const NUMBERS: &[&str] = &["smallint", "integer", "bigint", "numeric", "numeric(5,2)", "real", "double precision"];
const DATED: &[&str] = &["date", "timestamp", "timestamp(0)", "timestamptz", "timestamptz(0)"];
const TEXTS: &[&str] = &["text", "varchar(3)", "char(4)"];

/// Each of the first types to each of the second, and whether SQL also does that with no cast.
const CASTS: [(&[&str], &[&str], bool); 16] = [
    (NUMBERS, NUMBERS, true),
    (NUMBERS, &["text"], true),
    (DATED, DATED, true),
    (DATED, &["text"], true),
    (TEXTS, TEXTS, true),
    (&["timestamp", "timestamptz", "time"], &["time", "time(1)"], true),
    (&["boolean", "time", "uuid", "bytea", "mood", "json", "jsonb"], &["text", "varchar(3)"], true),
    (&["json", "jsonb"], &["json", "jsonb"], true),
    (&["jsonb"], NUMBERS, false),
    (&["jsonb", "integer"], &["boolean"], false),
    (&["boolean"], &["integer"], false),
    (&["char(4)", "varchar(3)"], &["bytea", "integer"], false),
    (&["numeric[]", "real[]"], &["integer[]", "numeric(5,2)[]", "text[]"], true),
    (&["timestamptz[]"], &["date[]", "timestamp(0)[]"], true),
    (&["text[]", "char(4)[]"], &["varchar(3)[]"], true),
    (&["bigint", "numeric"], &["price", "small"], true),
];

fn between_types(settings: &Settings) {
    let (mut dice, mut trial) = (Dice::new("between"), Trial::new(settings));
    for (sources, targets, is_assignable) in CASTS {
        for source in types::all().filter(|it| sources.contains(&it.name.as_str())) {
            for target in targets {
                let key = trial.next_key();
                let value = format!("(jdata->>'{key}')::{}", source.name);
                let sql = if is_assignable && dice.one_in(2) { value } else { format!("{value}::{target}") };
                let messages = messages(&mut dice, &key, &source, Target::any, 14);
                trial.add(target, Some(&sql), &sql, messages);
            }
        }
    }
    trial.run().all_compiled().has_shares(30, 25, 45);
}

#[test]
fn casts_between_types_give_the_servers_value_or_error() {
    between_types(&NEW_YORK);
}

#[test]
fn casts_between_types_follow_the_databases_output_settings() {
    between_types(&LORD_HOWE_IN_TURKISH);
}
