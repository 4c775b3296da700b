//! The status page, in a browser, during a load.

use nix::sys::signal::Signal;
use serde_json::json;

use super::browser::Browser;
use super::listener::Listener;
use crate::harness::{Network, Proxy, Target};

const MARKUP: &str = "<img src=x onerror=document.title=1>";

#[test]
fn the_page_follows_a_load_and_shows_markup_as_text_on_any_screen() {
    let mut job = Target::Postgres.job(2);
    job.expect_that(&[["<b>small</b>", "(jdata->>'id')::int < 90", "warn"]]);
    job.create_table(r#"id int, note text, "<i>wide</i>" text"#);
    let proxy = Proxy::before_database(&mut job);
    let row = |id| {
        json!({"id": id, "note": if id % 4 == 0 { MARKUP } else { "plain" }, "<i>wide</i>": "W".repeat(190)})
            .to_string()
    };
    job.topic.send(
        (0..100).map(row).chain([json!({"id": MARKUP}).to_string(), format!("</code><script>{}", "x".repeat(500))]),
    );
    let mut listener = Listener::start(&job);
    listener.wait_for_metric("read_messages_total", |count| count == 102.0);
    let browser = Browser::open(&format!("http://{}/", listener.address));
    browser.wait_for_text("state", "Loading");
    browser.wait_for_text("columns", &format!("{MARKUP}\n25%"));
    for (id, words) in [
        ("columns", "<i>wide</i>"),
        ("violations", "<b>small</b>\twarn\t10\t10"),
        ("reasons", "invalid input syntax for type integer"),
        ("latest", MARKUP),
        ("latest", "</code><script>xxx"),
        ("written", "100 loaded, 2 rejected"),
        ("partitions", "1\t51\t0\t0 s"),
    ] {
        assert!(browser.text(id).contains(words), "{words:?} is not in {:?}", browser.text(id));
    }
    assert_eq!(browser.evaluate("document.querySelectorAll('body :is(img, script, b, i)').length"), 0);

    job.topic.send((100..1100).map(row));
    browser.wait_for_text("figures", "1,100");
    browser.wait_for_text("trends", "peak");
    let mut backgrounds = Vec::new();
    for (width, scheme) in [(1200, "light"), (360, "dark")] {
        browser.imitate(width, scheme);
        browser.save_screenshot(&format!("page-{scheme}"));
        assert!(browser.evaluate("document.documentElement.scrollWidth").as_u64().unwrap() <= width.into());
        backgrounds.push(browser.evaluate("getComputedStyle(document.body).backgroundColor"));
    }
    assert_ne!(backgrounds[0], backgrounds[1]);
    let origins =
        browser.evaluate("[...new Set(performance.getEntriesByType('resource').map(it => new URL(it.name).host))]");
    assert_eq!((origins, browser.console()), (json!([listener.address]), json!([])));

    proxy.set(Network::Down);
    browser.wait_for_text("state", "Retrying");
    browser.wait_for_text("alerts", "connect");
    browser.save_screenshot("page-retrying");
    listener.load.stop(Signal::SIGTERM).succeeds();
    browser.wait_for_text("state", "No answer");
}
