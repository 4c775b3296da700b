//! The test server keeps to ClickHouse's HTTP interface. These pass on any server, and need no loader.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread;

use clickhouse::{Client, Compression, Row};
use serde::{Deserialize, Serialize};

use crate::harness::{ClickHouse, Database, Target, wait_until};

fn database_with(columns: &str) -> Database {
    let job = Target::ClickHouse.job(1);
    job.db.execute(&format!("CREATE TABLE t ({columns}) {}", Target::ClickHouse.storage()));
    job.db
}

#[derive(Debug, PartialEq, Row, Serialize, Deserialize)]
struct Note {
    id: u64,
    text: String,
}

#[tokio::test]
async fn the_official_client_writes_and_reads_with_and_without_compression() {
    for compression in [Compression::None, Compression::Lz4] {
        let db = Target::ClickHouse.database();
        let client = Client::default().with_url(ClickHouse::shared().url).with_database(&db.name);
        let client = client.with_compression(compression);
        client.query("CREATE TABLE t (id UInt64, text String) ORDER BY id").execute().await.unwrap();
        let notes: Vec<Note> = (0..20_000).map(|id| Note { id, text: format!("it's\t{id:050}") }).collect();
        let mut insert = client.insert::<Note>("t").await.unwrap();
        for note in &notes {
            insert.write(note).await.unwrap();
        }
        insert.end().await.unwrap();

        assert_eq!(client.query("SELECT ?fields FROM t ORDER BY id").fetch_all::<Note>().await.unwrap(), notes);
        let by_text = client.query("SELECT id FROM t WHERE text = {text:String}").param("text", &notes[7].text);
        assert_eq!(by_text.fetch_all::<u64>().await.unwrap(), [7]);
        let error = client.query("SELECT 1 FROM missing").execute().await.unwrap_err().to_string();
        assert!(error.contains("Code: 60.") && error.contains("UNKNOWN_TABLE"), "{error}");
    }
}

#[test]
fn a_setting_lasts_for_one_request_and_an_unknown_one_is_an_error_with_its_code() {
    let (server, sql) = (ClickHouse::shared(), "SELECT getSetting('insert_deduplication_token')");
    assert_eq!(server.post(&[("insert_deduplication_token", "it's")], sql.as_bytes()).unwrap(), "it\\'s\n");
    assert_eq!(server.post(&[], sql.as_bytes()).unwrap(), "\n");

    let reply = server.agent.post(&server.url).query("no_such_setting", "1").send(sql).unwrap();
    assert_eq!(reply.status(), 404);
    assert_eq!(reply.headers()["X-ClickHouse-Exception-Code"], "115");
}

#[test]
fn a_large_insert_is_one_part_and_its_token_drops_a_repeat() {
    let db = database_with("id UInt8, text String DEFAULT 'none'");
    let row = [&[0, 7, 0, 100][..], &[b'x'; 100]].concat();
    let body = [row.repeat(300_000), vec![0, 8, 1]].concat();
    let query = "INSERT INTO t FORMAT RowBinaryWithDefaults";
    for length in [body.len(), row.len()] {
        let parameters = [("database", &*db.name), ("query", query), ("insert_deduplication_token", "once")];
        ClickHouse::shared().post(&[&parameters[..], &[("async_insert", "0")]].concat(), &body[..length]).unwrap();
    }
    assert_eq!(db.row("SELECT count(), uniqExact(_part), countIf(text = 'none') FROM t"), "300001|1|1");
}

#[test]
fn an_unfinished_body_inserts_nothing() {
    let db = database_with("id UInt8");
    let send = |framing: &str, body: &str| {
        let mut socket = TcpStream::connect((&*db.server.host, db.server.port)).unwrap();
        let target = format!("/?database={}&query=INSERT+INTO+t+FORMAT+TSV", db.name);
        write!(socket, "POST {target} HTTP/1.1\r\nHost: localhost\r\n{framing}\r\n\r\n{body}").unwrap();
        socket.shutdown(Shutdown::Write).unwrap();
        let _ = socket.read_to_end(&mut Vec::new());
    };
    send("Content-Length: 4", "1\n");
    send("Transfer-Encoding: chunked", "2\r\n2\n\r\n");
    send("Transfer-Encoding: chunked", "2\r\n3\n\r\n0\r\n\r\n");
    assert_eq!(db.rows("SELECT id FROM t"), ["3"]);
}

#[test]
fn requests_run_side_by_side_but_not_under_one_query_id() {
    let db = Target::ClickHouse.database();
    let (server, id) = (ClickHouse::shared(), [("query_id", &*db.name)]);
    let slow = format!("SELECT sleepEachRow(0.1) AS {} FROM numbers(900) SETTINGS max_block_size = 1", db.name);
    let is_slow = format!("query LIKE 'SELECT sleepEachRow%{}%'", db.name);
    thread::scope(|scope| {
        scope.spawn(|| server.post(&id, slow.as_bytes()));
        wait_until("the query runs", || db.count(&format!("system.processes WHERE {is_slow}")) == 1);
        let second = server.post(&id, b"SELECT 1");
        db.execute(&format!("KILL QUERY WHERE {is_slow}"));
        assert!(second.unwrap_err().starts_with("Code: 216."));
    });
}

#[test]
fn parts_are_merged_in_the_background() {
    let db = database_with("id UInt8");
    (0..20).for_each(|id| db.execute(&format!("INSERT INTO t VALUES ({id})")));
    wait_until("parts are merged", || db.row("SELECT uniqExact(_part) < 20 FROM t") == "1");
}
