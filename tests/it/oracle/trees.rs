//! Random expressions over every compiled operator and function, and messages for them.

use super::dice::Dice;
use super::documents;
use super::spellings::{self, Spellings};

/// Expressions of one kind of value. In a form, `$kind` is an operand and `@kind` is one that needs no parentheses.
struct Kind {
    name: &'static str,
    spellings: Spellings,
    types: &'static str,
    constants: &'static str,
    forms: &'static str,
}

/// The forms of every kind. Here and below, a semicolon parts the choices.
const CHOICES: &str = "CASE WHEN @bool THEN @same END; CASE WHEN @bool THEN @same WHEN @bool THEN @same ELSE @same END;
    CASE @int WHEN 1 THEN @same WHEN @int THEN @same END; coalesce(@same, @same); coalesce(@same, @same, @same);
    nullif(@same, @same)";

const KINDS: [Kind; 12] = [
    Kind {
        name: "int",
        spellings: spellings::INTEGER,
        types: "smallint; integer; integer; bigint",
        constants: "0; 1; 2; -1; 7; 32767; 2147483647; -2147483648; 9223372036854775807; '3'",
        forms: "$int + $int; $int - $int; $int * $int; $int / $int; $int % $int; - $int; + $int; $num::integer;
            $float::bigint; $int::smallint; $bool::integer; $date - $date; CAST(@text AS integer)",
    },
    Kind {
        name: "num",
        spellings: spellings::DECIMAL,
        types: "numeric; numeric; numeric(8,2)",
        constants: "0.0; 1.5; -2.50; 1e3; .001; 3.; 10000000000000000000",
        forms: "$num + $num; $int - $num; $num * $num; $num / $num; $num / $int; $num % $num; - $num; $int::numeric;
            $float::numeric; $num::numeric(6,1)",
    },
    Kind {
        name: "float",
        spellings: spellings::DECIMAL,
        types: "real; double precision",
        constants: "0.1::real; 1e300::float8; 0::float8; 2.5::float8; '0.1'",
        forms: "$float + $float; $float - $num; $float * $float; $int * $float; $float / $float; $num / $float;
            - $float; $num::real; $int::float8; $float::real",
    },
    Kind {
        name: "bool",
        spellings: spellings::BOOLEAN,
        types: "boolean",
        constants: "true; false",
        forms: "$bool AND $bool; $bool OR $bool; NOT $bool; $bool AND $bool OR $bool; $any IS NULL; $any IS NOT NULL;
            $int = $int; $int < $num; $num >= $num; $float <= $num; $float > $float; $float = $int; $text = $text;
            $text <> $text; $text < $text; $bool = $bool; $bool > $bool; $date < $date; $date = $moment;
            $moment <= $moment; $moment != $moment; $time > $time; $uuid < $uuid; $bytes >= $bytes; $mood = $mood;
            $int IN (1, 2, 3); $int NOT IN (0, NULL); $num IN (1, 1.50); $text IN ('a', 'ab', ''); $bool IN (true);
            $date NOT IN ('2024-01-01', '2024-01-02'); $mood IN ('ok', 'sad'); $int BETWEEN $int AND $num;
            $num NOT BETWEEN $int AND $float; $bool BETWEEN $bool AND $bool; $int::boolean",
    },
    Kind {
        name: "text",
        spellings: spellings::TEXT,
        types: "text; text; varchar; varchar(3)",
        constants: "''; 'a'; 'it''s'; ' Ab '; 'a\\b'",
        forms: "$text || $text; $text || $int; $num || $text; $text || $bool; $date || $text; $text || $moment;
            lower(@text); upper(@text); lower($text::char(4)); trim(@text); trim(LEADING 'a ' FROM @text);
            trim(TRAILING $text FROM @text); trim(BOTH 'ab' FROM @text); btrim(@text, @text); ltrim(@text);
            rtrim(@text, 'b'); md5(@text); md5(@bytes); encode(@bytes, 'hex'); $any::text; $any::varchar(4);
            $json ->> $text; $json ->> $int; $json #>> '{a,0}'",
    },
    Kind {
        name: "date",
        spellings: spellings::DATE,
        types: "date",
        constants: "date '2024-01-02'; '2024-03-10'::date",
        forms: "$date + $int::integer; $date - $int::smallint; $moment::date",
    },
    Kind {
        name: "moment",
        spellings: spellings::TIMESTAMP,
        types: "timestamp; timestamptz; timestamp(1) with time zone",
        constants: "timestamp '2024-01-02 00:00:00'; '2024-01-02T00:00:00Z'::timestamptz",
        forms: "to_timestamp(@float); to_timestamp(@int); to_timestamp($num * 1000003.7); $date::timestamptz;
            $date::timestamp; $moment::timestamp(0); $moment::timestamptz",
    },
    Kind {
        name: "time",
        spellings: spellings::TIME,
        types: "time; time(2)",
        constants: "time '12:00'",
        forms: "$moment::time; $time::time(0)",
    },
    Kind {
        name: "uuid",
        spellings: spellings::UUID,
        types: "uuid",
        constants: "'00000000-0000-0000-0000-000000000001'::uuid",
        forms: "md5(@text)::uuid",
    },
    Kind {
        name: "bytes",
        spellings: spellings::BYTES,
        types: "bytea",
        constants: "'\\x61'::bytea",
        forms: "sha256(@bytes); sha256($text::bytea); convert_to(@text, 'UTF8')",
    },
    Kind { name: "mood", spellings: spellings::MOOD, types: "mood", constants: "'ok'", forms: "$mood::text::mood" },
    Kind {
        name: "json",
        spellings: spellings::JSON,
        types: "json; jsonb",
        constants: r#"'{"a": [1, 2], "b": "x"}'::jsonb"#,
        forms: "$json -> 'a'; $json -> $text; $json -> $int::integer; $json #> '{a,-1}'; $json::jsonb; $json::json",
    },
];

fn choices(list: &'static str) -> Vec<&'static str> {
    list.split(';').map(str::trim).collect()
}

/// Draws expressions, and notes the keys that they read.
pub(super) struct Tree<'d> {
    dice: &'d mut Dice,
    /// Without them, precedence decides the shape, and the server may find no operator for it.
    has_parentheses: bool,
    keys: Vec<(String, &'static Spellings)>,
}

pub(super) struct Expression {
    pub sql: String,
    keys: Vec<(String, &'static Spellings)>,
}

/// Every form that is particular to a kind, over operands of `depth` more levels.
pub(super) fn every_form(dice: &mut Dice, depth: usize, has_parentheses: bool) -> Vec<Expression> {
    let mut expressions = Vec::new();
    for kind in &KINDS {
        let choice = dice.pick(&choices(CHOICES));
        for form in choices(kind.forms).into_iter().chain([choice]) {
            let mut tree = Tree { dice, has_parentheses, keys: Vec::new() };
            expressions.push(Expression { sql: tree.filled(form, kind, depth), keys: tree.keys });
        }
    }
    expressions
}

impl Tree<'_> {
    fn filled(&mut self, form: &str, own: &'static Kind, depth: usize) -> String {
        let Some(at) = form.find(['$', '@']) else { return form.to_owned() };
        let rest = form[at + 1..].trim_start_matches(|letter: char| letter.is_ascii_lowercase());
        let kind = match &form[at + 1..form.len() - rest.len()] {
            "same" => own,
            "any" => &KINDS[self.dice.below(KINDS.len())],
            name => KINDS.iter().find(|kind| kind.name == name).unwrap(),
        };
        let operand = self.operand(kind, depth);
        let is_wrapped = form[at..].starts_with('$') && (self.has_parentheses || rest.starts_with("::"));
        let operand = if is_wrapped { format!("({operand})") } else { operand };
        [&form[..at], &operand, &self.filled(rest, own, depth)].concat()
    }

    fn operand(&mut self, kind: &'static Kind, depth: usize) -> String {
        if depth > 0 && !self.dice.one_in(4) {
            let forms = if self.dice.one_in(5) { CHOICES } else { kind.forms };
            let form = self.dice.pick(&choices(forms));
            return self.filled(form, kind, depth - 1);
        }
        let ty = self.dice.pick(&choices(kind.types));
        // The first operand reads the message, so that the whole is no constant.
        match self.dice.below(24) {
            0 if !self.keys.is_empty() => format!("NULL::{ty}"),
            1..6 if !self.keys.is_empty() => self.dice.pick(&choices(kind.constants)).to_owned(),
            _ => {
                let key = format!("k{}", self.keys.len());
                self.keys.push((key.clone(), &kind.spellings));
                let is_bare = ty == "text";
                if is_bare { format!("jdata->>'{key}'") } else { format!("(jdata->>'{key}')::{ty}") }
            }
        }
    }
}

impl Expression {
    /// The members of a message, of which about `odd` have an odd spelling.
    pub(super) fn members(&self, dice: &mut Dice, odd: usize) -> String {
        let member = |(key, spellings): &(String, &Spellings)| {
            let is_odd = dice.below(self.keys.len()) < odd;
            let text = if is_odd { spellings.any(dice) } else { dice.matching(spellings.ordinary) };
            let json = if dice.one_in(12) { "null".to_owned() } else { documents::scalar(dice, &text) };
            format!("\"{key}\":{json}")
        };
        self.keys.iter().map(member).collect::<Vec<_>>().join(",")
    }
}
