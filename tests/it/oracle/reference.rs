//! What the server makes of each message when it is given the expression itself.

use super::trial::Probe;
use crate::harness::Database;

/// A cell as text, or why there is none.
pub(super) type Verdict = Result<String, String>;

/// The type of `sql`, or `None` if the server refuses it before it sees any message.
pub(super) fn type_of(db: &Database, sql: &str) -> Option<String> {
    let select = format!("SELECT {sql} AS value FROM (SELECT NULL::json AS jdata OFFSET 0) message LIMIT 0");
    let typed =
        format!("SELECT format_type(pg_typeof(value), -1) FROM (SELECT) one LEFT JOIN ({select}) result ON true");
    db.try_rows(&typed).ok()?.pop()
}

/// One verdict for each message. Storing the value in `expected` applies the column's limits.
pub(super) fn verdicts(db: &Database, probes: &[Probe], messages: &[String]) -> Vec<Verdict> {
    db.execute(
        "CREATE TABLE messages (at bigint PRIMARY KEY, payload text); CREATE TABLE errors (at bigint, reason text)",
    );
    let sql = "INSERT INTO messages SELECT at - 1, payload FROM unnest($1::text[]) WITH ORDINALITY m(payload, at)";
    db.connect().execute(sql, &[&messages]).expect("the messages are stored");
    for Probe { column, reference, offsets, .. } in probes {
        db.execute(&format!(
            "DO $body$ DECLARE one bigint; BEGIN FOR one IN {} .. {} - 1 LOOP
                BEGIN
                    INSERT INTO expected (at, {column})
                    SELECT one, {reference} FROM (SELECT payload::json AS jdata FROM messages WHERE at = one OFFSET 0) m
                    WHERE jdata IS NOT NULL;
                EXCEPTION WHEN data_exception OR check_violation OR program_limit_exceeded OR feature_not_supported THEN
                    INSERT INTO errors VALUES (one, SQLERRM);
                END;
            END LOOP; END $body$",
            offsets.start, offsets.end
        ));
    }
    read(db, "expected", "errors", probes.iter())
}

/// The verdicts on the messages of `probes`. Cells are printed in full, so equal text means equal values.
pub(super) fn read<'p>(
    db: &Database,
    rows: &str,
    errors: &str,
    probes: impl Iterator<Item = &'p Probe>,
) -> Vec<Verdict> {
    let cell = |Probe { column, offsets, .. }: &Probe| format!("WHEN at < {} THEN ROW({column})::text ", offsets.end);
    let sql = format!(
        "SELECT at, true, CASE {} END FROM {rows} UNION ALL SELECT at, false, reason FROM {errors} ORDER BY 1",
        probes.map(cell).collect::<String>()
    );
    let mut client = db.connect();
    client.batch_execute("SET extra_float_digits = 3; SET DateStyle = ISO; SET jit = off").unwrap();
    let verdict = |(row, offset): (&postgres::Row, i64)| {
        assert_eq!(row.get::<_, i64>(0), offset, "{rows} does not account for each message once");
        let text = row.get::<_, Option<String>>(2).unwrap_or_default();
        if row.get(1) { Ok(text) } else { Err(text) }
    };
    client.query(&sql, &[]).unwrap().iter().zip(0..).map(verdict).collect()
}
