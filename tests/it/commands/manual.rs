//! The manual names every key and flag that the programs take, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::dgkafka;

const XDRIVE: &str = env!("CARGO_BIN_EXE_xdrive");

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn pages(names: &[&str]) -> String {
    names.iter().map(|name| fs::read_to_string(path(&format!("docs/{name}.md"))).unwrap()).collect()
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// An unknown key is answered with all the known ones.
fn assert_keys_are_named(mut program: Command, section: &str, manual: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!("{section}\nunheard_of = 1\n")).unwrap();
    let error = output(program.arg(file.path()));
    for key in error.split_once("This section takes: ").expect(&error).1.trim().split(", ") {
        let is_named = manual.contains(&format!("`{key}`")) || manual.contains(&format!(".{key}]"));
        assert!(is_named, "the manual lacks {key} of {section}");
    }
}

#[test]
fn every_config_key_is_in_the_reference() {
    let manual = pages(&["configuration"]);
    let tables = ["kafka", "kafka.input", "kafka.output", "kafka.output.dedup", "kafka.commit", "dgkafka"];
    let lists = ["kafka.input.columns", "kafka.output.mappings", "kafka.output.expectations"];
    for section in tables.map(|it| format!("[{it}]")).into_iter().chain(lists.map(|it| format!("[[{it}]]"))) {
        assert_keys_are_named(dgkafka(&["check"]), &section, &manual);
    }
    for section in ["[xdrive]", "[[xdrive.mount]]"] {
        assert_keys_are_named(Command::new(XDRIVE), section, &pages(&["bridge"]));
    }
}

fn assert_flags_are_named(help: &str, manual: &str) {
    fn flags(text: &str) -> Vec<&str> {
        text.split(|it: char| !it.is_alphanumeric() && it != '-').filter(|word| word.starts_with('-')).collect()
    }
    let options = help.split_once("Options:").expect(help).1;
    for flag in flags(options).into_iter().filter(|flag| !["-h", "--help", "-V", "--version"].contains(flag)) {
        assert!(flags(manual).contains(&flag), "the manual lacks {flag} of:\n{help}");
    }
}

#[test]
fn every_command_has_a_section_with_all_its_flags() {
    let (manual, help) = (pages(&["commands"]), output(&mut dgkafka(&["-h"])));
    let (for_all, sections) = manual.split_once("\n## ").unwrap();
    let listed = help.split_once("Commands:\n").unwrap().1.lines().map_while(|line| line.split_whitespace().next());
    let names: Vec<&str> = listed.filter(|name| *name != "help").collect();
    assert!(names.contains(&"load"), "{help}");
    for name in names {
        let section = sections.split("\n## ").find(|section| section.lines().next() == Some(name)).expect(name);
        assert_flags_are_named(&output(&mut dgkafka(&[name, "-h"])), &format!("{for_all}{section}"));
    }
    for program in [XDRIVE, env!("CARGO_BIN_EXE_xdrctl")] {
        assert_flags_are_named(&output(Command::new(program).arg("-h")), &pages(&["bridge"]));
    }
}

fn anchor(heading: &str) -> String {
    let letters = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    letters.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let docs = fs::read_dir(path("docs")).unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|page| page.extension().is_some_and(|it| it == "md"));
    for page in docs.chain(["README.md", "CHANGELOG.md"].map(path)) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            let has_heading = |text: String| text.lines().any(|it| it.starts_with('#') && anchor(it) == heading);
            let is_sound = target.exists() && (heading.is_empty() || has_heading(fs::read_to_string(&target).unwrap()));
            assert!(is_sound, "{} links to {link}", page.display());
        }
    }
}
