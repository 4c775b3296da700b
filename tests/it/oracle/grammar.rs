//! Every compiled operator and function, by the kind of value that it gives.

use super::spellings::{self, Spellings};

/// Expressions of one kind of value. In a form, `$kind` is an operand and `@kind` is one that needs no parentheses.
pub(super) struct Kind {
    pub name: &'static str,
    pub spellings: Spellings,
    pub types: &'static str,
    pub constants: &'static str,
    pub forms: &'static str,
}

/// The forms of every kind. Here and below, a semicolon parts the choices.
pub(super) const CHOICES: &str =
    "CASE WHEN @bool THEN @same END; CASE WHEN @bool THEN @same WHEN @bool THEN @same ELSE @same END;
    CASE @int WHEN 1 THEN @same WHEN @int THEN @same END; coalesce(@same, @same); coalesce(@same, @same, @same)";

pub(super) const KINDS: [Kind; 12] = [
    Kind {
        name: "int",
        spellings: spellings::INTEGER,
        types: "smallint; integer; integer; bigint",
        constants: "0; 1; 2; -1; 7; 32767; 2147483647; -2147483648; 9223372036854775807; '3'",
        forms: "$int + $int; $int - $int; $int * $int; $int / $int; $int % $int; - $int; + $int; $num::integer;
            $float::bigint; $int::smallint; $bool::integer; $date - $date; CAST(@text AS integer);
            nullif(@int, @int)",
    },
    Kind {
        name: "num",
        spellings: spellings::DECIMAL,
        types: "numeric; numeric; numeric(8,2)",
        constants: "0.0; 1.5; -2.50; 1e3; .001; 3.; 10000000000000000000",
        forms: "$num + $num; $int - $num; $num * $num; $num / $num; $num / $int; $num % $num; - $num; $int::numeric;
            $float::numeric; $num::numeric(6,1); nullif(@num, @int); nullif(@int, @num)",
    },
    Kind {
        name: "float",
        spellings: spellings::DECIMAL,
        types: "real; double precision",
        constants: "0.1::real; '1e300'::float8; 0::float8; 2.5::float8; '0.1'",
        forms: "$float + $float; $float - $num; $float * $float; $int * $float; $float / $float; $num / $float;
            - $float; $num::real; $int::float8; $float::real; nullif(@float, @float); nullif(@float, @int);
            nullif(@num, @float)",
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
            $num NOT BETWEEN $int AND $float; $bool BETWEEN $bool AND $bool; $int::boolean;
            nullif(@bool, @bool)",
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
            $json ->> $text; $json ->> $int; $json #>> '{a,0}'; nullif(@text, @text)",
    },
    Kind {
        name: "date",
        spellings: spellings::DATE,
        types: "date",
        constants: "date '2024-01-02'; '2024-03-10'::date",
        forms: "$date + $int::integer; $date - $int::smallint; $int::integer + $date; $moment::date;
            nullif(@date, @date)",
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

pub(super) fn choices(list: &'static str) -> Vec<&'static str> {
    list.split(';').map(str::trim).collect()
}
