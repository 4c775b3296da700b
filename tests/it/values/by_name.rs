//! Which key fills which column, and what a missing key gives.

use crate::harness::{Job, Route};

#[test]
fn a_key_fills_its_column_or_the_only_one_in_another_letter_case() {
    for route in Route::BOTH {
        let job = route.job(r#"id int, "userName" text, größe text, "Pair" text, "PAIR" text, "a.b c" text"#);
        job.topic.send([
            r#"{"id":1,"userName":"same","unknown":{"id":9},"a.b c":"odd"}"#,
            r#"{"ID":2,"USERNAME":"upper","GRÖßE":"wide"}"#,
            r#"{"id":3,"username":"near","userName":"exact"}"#,
            r#"{"id":4,"userName":"exact","username":"near"}"#,
            r#"{"id":5,"pair":"ambiguous","PAIR":"second"}"#,
            r#"{"\u0069d":6,"userName":"first","userName":"last"}"#,
        ]);
        job.load();
        assert_eq!(
            job.events(r#"id, "userName", größe, "Pair", "PAIR", "a.b c""#),
            [
                "1|same|NULL|NULL|NULL|odd",
                "2|upper|wide|NULL|NULL|NULL",
                "3|exact|NULL|NULL|NULL|NULL",
                "4|exact|NULL|NULL|NULL|NULL",
                "5|NULL|NULL|NULL|second|NULL",
                "6|last|NULL|NULL|NULL|NULL",
            ]
        );
    }
}

#[test]
fn a_missing_key_gives_the_default_and_null_gives_null() {
    for route in Route::BOTH {
        let mut job = Job::new();
        job.db.execute("CREATE DOMAIN grade AS text DEFAULT 'c'");
        route.create_table(&mut job, "id int, qty int DEFAULT 5, unit text NOT NULL DEFAULT 'kg', grade grade");
        job.topic.send([
            r#"{"id":1}"#,
            r#"{"id":2,"qty":null,"grade":null}"#,
            r#"{"id":3,"qty":0,"unit":"","grade":"a"}"#,
            r#"{"id":4,"unit":null}"#,
        ]);
        job.load();
        assert_eq!(job.events("id, qty, unit, grade"), ["1|5|kg|c", "2|NULL|kg|NULL", "3|0||a"]);
        assert_eq!(job.rejects("message_offset, reason ~ 'unit'"), ["3|t"]);
    }
}

#[test]
fn a_computed_default_runs_only_for_the_rows_that_lack_the_key() {
    for route in Route::BOTH {
        let job =
            route.job("id int, ticket serial, token uuid DEFAULT gen_random_uuid(), at timestamptz DEFAULT now()");
        job.topic.send([
            r#"{"id":1}"#,
            r#"{"id":2,"ticket":70,"token":null,"at":"2001-01-01T00:00:00Z"}"#,
            r#"{"id":3,"at":null}"#,
            r#"{"id":4,"ticket":80}"#,
        ]);
        job.load();
        assert_eq!(
            job.events("id, ticket, token IS NULL, at > now() - interval '1 hour'"),
            ["1|1|f|t", "2|70|t|f", "3|2|f|NULL", "4|80|f|t"]
        );
        assert_eq!(job.db.row("SELECT count(DISTINCT token) FROM events"), "3");
    }
}

#[test]
fn a_mapping_wins_over_the_key_and_turns_matching_off_unless_it_is_asked_for() {
    let mut job = Job::new();
    job.map("id", "(jdata->>'id')::int + 100").create_table("id int, name text");
    job.topic.send([r#"{"id":1,"name":"a"}"#]);
    job.load();
    job.topic.send([r#"{"id":2,"name":"b"}"#]);
    job.set("kafka.output.match_by_name", true).load();
    assert_eq!(job.events("id, name"), ["101|NULL", "102|b"]);
}
