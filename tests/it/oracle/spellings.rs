//! How values are written in messages, as regular expressions.

use super::dice::Dice;

pub(super) struct Spellings {
    /// What producers commonly write. The loader must judge these without the server.
    pub ordinary: &'static [&'static str],
    /// Limits, ties, rare spellings and near misses.
    pub odd: &'static [&'static str],
}

impl Spellings {
    /// Any spelling, at times a damaged one.
    pub(super) fn any(&self, dice: &mut Dice) -> String {
        let patterns = dice.pick(&[self.ordinary, self.odd, self.odd]);
        let text = dice.matching(patterns);
        match dice.below(20) {
            0..3 => dice.damaged(&text),
            3 => dice.matching(&[BLANK]) + &text + &dice.matching(&[BLANK]),
            _ => text,
        }
    }
}

const BLANK: &str = r"[ \t\n\r\x0b\x0c]{0,2}";

pub(super) const INTEGER: Spellings = Spellings {
    ordinary: &["[0-3]", "-?[1-9][0-9]{0,3}"],
    odd: &[
        "-?(3276[6-9]|214748364[6-9]|922337203685477580[6-9])",
        "[-+]?[0-9]{1,21}",
        r"-0|\+|-||1\.0|1e2|1_000|_1|0x1F|0o17|-0b11|0x|--1|١|true|NaN",
    ],
};

pub(super) const DECIMAL: Spellings = Spellings {
    ordinary: &[r"-?[0-3](\.[05]0?)?", r"-?[1-9][0-9]{0,2}\.[0-9]{1,3}"],
    odd: &[
        r"[-+]?[0-9]{0,22}\.[0-9]{0,22}",
        r"-?[0-9]{1,7}(\.[0-9]{1,9})?([eE][-+]?[0-9]{1,2})?",
        r"-?(0|9{1,5}|32767|2147483647|9223372036854775807)\.(9{0,4}|0{0,5})(5|49|50|51)",
        r"-?[1-9](\.[0-9]{1,3})?e-?(3[6-9]|4[4-6]|30[78]|32[2-4]|999|1001|16384|200000)",
        r"[-+]?(NaN|nan|inf|Infinity|infinit|0e5|0\.0e-400|\.|e1|1e|1e 2|0x1p3|0x1F|1_0\.5|1,5|0|0\.00)",
        r"1677721[5-9]|900719925474099[1-5]|3\.402823[4-6]e38|9{37,39}|0\.0{3,4}1|10{5,6}|10{14,15}",
    ],
};

pub(super) const BOOLEAN: Spellings = Spellings {
    ordinary: &["true|false", "t|f|yes|no|1|0|TRUE|False"],
    odd: &["[tT]r?u?e?|[fF]a?l?s?e?|[yY]e?s?|[nN][oO]?|[oO][nNfF]?f?", "|2|01|10|-1|truee|null|é"],
};

pub(super) const TEXT: Spellings = Spellings {
    ordinary: &["[ab]{0,2}", "[ a-cxA-CI]{1,7}"],
    odd: &[r#"[ aAiIßİıǅé日😀\u{301}'"\\/\t\n\x01\x7f]{0,7}"#, "[aé]{2,5} {0,4}", r"[-_ aAbB1]{1,3}"],
};

pub(super) const DATE: Spellings = Spellings {
    ordinary: &["20[0-3][0-9]-(0[1-2]|0[5-8]|12)-(0[1-9]|1[0-9]|2[0-8])", "2024-01-0[1-3]"],
    odd: &[
        "(000[01]|0099|1582|1900|1969|1970|2000|2023|2024|2060|9999)-(0[0-2]|1[0-3])-(0[01]|2[89]|3[0-2])",
        "2024-(03-(09|1[01]|3[01])|11-0[2-4]|10-(0[56]|2[67])|04-0[67])|2011-12-(29|3[01])|2018-11-04",
        "0?[1-9][-/.]0?[1-9][-/.](20)?24|2024-[1-9]-[1-9]|20240506|Jan 8 1999|J2451187|0044-03-15 BC|12024-01-01",
        "-?infinity|epoch|EPOCH|soon||2024-05-06[T ]23:59:59(Z|-08|.9999999)?",
    ],
};

pub(super) const TIME: Spellings = Spellings {
    ordinary: &[r"[01][0-9]:[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?"],
    odd: &[
        r"(00|23|24):(00|59|60):(00|59|60)(\.(9{1,13}|[0-9]{0,7}5|0)?)?",
        r"[01][0-9]:[0-5][0-9](:[0-5][0-9](\.[0-9]{0,6}5)?)?(Z|z|[-+](0[0-9]|1[4-6])(:?[036]0)?)?",
        "allballs|noon|4:05 PM|040506|T04:05:06|04:05:06 PST|2024-05-06 04:05:06|4:5:6|",
    ],
};

pub(super) const TIMESTAMP: Spellings = Spellings {
    ordinary: &[
        r"(199|202)[0-9]-(01|0[5-8]|12)-1[0-9][T ][01][0-9]:[0-5][0-9]:[0-5][0-9](\.[0-9]{1,9})?(Z|[-+]0[0-9]:[03]0)?",
        "2024-01-0[1-3] 00:00:00",
    ],
    odd: &[
        // Around the clock changes of the zones in `settings`.
        r"2024-(03-(09|1[01])|11-0[2-4]|10-0[5-7]|04-0[6-8])[T ](0[0-7]|1[4-6]|2[1-3]):(00|29|30|59)(:00Z?)?",
        r"2024-(03-10|11-03|10-06|04-07) 0[1-3]:(00|15|30|45):00|2011-12-(29|3[01]) [01][0-9]:00:00Z?",
        r"(0001-01-01|1883-11-18|1969-12-31|1970-01-01|1999-12-31|2059-12-31|9999-12-31)[T ](00:00:00|23:59:59)(\.(9{1,8}|[0-9]{0,6}5))?(Z|[-+]1[0-6])?",
        r"(19[5-9]|20[0-7])[0-9]-(0[1-9]|1[0-2])-[0-3][0-9][Tt ][0-2][0-9]:[0-5][0-9](:[0-6]0(\.[0-9]{0,6}5)?)?(z|[-+][01][0-9](:?[0-6]0(:30)?)?| UTC| Asia/Tokyo)?",
        "-?infinity|epoch|2024-05-06|0[1-9]/0[1-9]/2024 10:00|May 6 2024 4:05 PM|20240506T040506|1715000000|later|",
    ],
};

pub(super) const UUID: Spellings = Spellings {
    ordinary: &["[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[0-9A-F]{32}", "0{8}(-0000){3}-0{11}[01]"],
    odd: &[r"(\{|urn:uuid:)?[0-9a-fA-F]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?", r"([0-9a-f]{4}-?){8}", "[0-9a-g]{31,33}"],
};

pub(super) const BYTES: Spellings = Spellings {
    ordinary: &[r"\\x([0-9a-f]{2}){0,5}", "[a-c]{0,3}"],
    odd: &[r"\\[xX][0-9a-gA-F ]{0,6}", r"(é|a|\\\\|\\[0-4][0-8][0-7]|\\){0,4}"],
};

pub(super) const MOOD: Spellings = Spellings { ordinary: &["sad|ok|so so|Glad"], odd: &["glad|OK|ok |so  so||1|null"] };

pub(super) const JSON: Spellings = Spellings {
    ordinary: &[r#"\{"b": ?[0-9], "a":\[true, null,"x"\]\}"#, r#"-?[1-9]\.[05]0|true|false|"a"|\[\]"#],
    odd: &[
        r"-?(0|[1-9][0-9]{0,20})(\.[0-9]{1,3})?([eE][-+]?[0-9]{1,2})?",
        r#""(a|é|\\[nu"/]|\\u0000|\\u00e9|\\ud83d|\\ude00|\\ud83d\\ude00){0,2}""#,
        r#"null|\{"a":1,"a":2\}|\[1,\]|\{a:1\}|01|1\.|NaN|-Infinity|1 2||1e-16384|1e131072|0e200000|-0\.0"#,
    ],
};

/// An array literal that the loader must read by itself.
pub(super) fn ordinary_array(dice: &mut Dice, elements: &Spellings) -> String {
    let element = |dice: &mut Dice| match dice.matching(elements.ordinary) {
        text if text.contains(['"', '\\']) || dice.one_in(6) => "NULL".to_owned(),
        text if text.is_empty() || text.contains(' ') || dice.one_in(2) => format!("\"{text}\""),
        text => text,
    };
    format!("{{{}}}", (0..dice.below(4)).map(|_| element(dice)).collect::<Vec<_>>().join(","))
}

pub(super) fn any_array(dice: &mut Dice, elements: &Spellings) -> String {
    let plain = ordinary_array(dice, elements);
    match dice.below(8) {
        0 => plain,
        1 => format!("{{{plain},{plain}}}"),
        2 => dice.matching(&[r"\[[01]:[12]\]=| "]) + &plain,
        3 | 4 => dice.damaged(&plain),
        5 => format!("{{ {} , null}}", elements.any(dice)),
        _ => format!("{{\"{}\"}}", elements.any(dice).replace('\\', r"\\").replace('"', "\\\"")),
    }
}
