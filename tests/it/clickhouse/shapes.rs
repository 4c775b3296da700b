//! Column types, each with a way to draw values in and around its range.

use crate::oracle::dice::Dice;

/// A value, spelled as the server's JSON output would spell it.
pub(super) struct Sample {
    pub json: String,
    pub fits: bool,
}

pub(super) struct Shape {
    pub name: String,
    pub draw: Box<dyn Fn(&mut Dice) -> Sample>,
}

fn shape(name: impl Into<String>, draw: impl Fn(&mut Dice) -> (String, bool) + 'static) -> Shape {
    let draw = move |dice: &mut Dice| {
        let (json, fits) = draw(dice);
        Sample { json, fits }
    };
    Shape { name: name.into(), draw: Box::new(draw) }
}

/// With no zero at either end.
fn digits(dice: &mut Dice, count: usize) -> String {
    let mut digit = |at: usize| if at == 0 || at + 1 == count { 1 + dice.below(9) } else { dice.below(10) };
    (0..count).map(|at| digit(at).to_string()).collect()
}

/// 2^bits + step. No power of two ends in 0 or 9, so only the last digit moves.
fn near_power(bits: u32, step: i8) -> String {
    let mut digits = vec![1i8];
    for _ in 0..bits {
        let mut carry = 0;
        for digit in &mut digits {
            (carry, *digit) = ((*digit * 2 + carry) / 10, (*digit * 2 + carry) % 10);
        }
        digits.extend((carry > 0).then_some(carry));
    }
    digits[0] += step;
    digits.iter().rev().map(i8::to_string).collect()
}

pub(super) fn integer(is_signed: bool, bits: u32) -> Shape {
    let power = bits - u32::from(is_signed);
    shape(format!("{}Int{bits}", if is_signed { "" } else { "U" }), move |dice| {
        let (limit, is_negative) = (near_power(power, 0), dice.one_in(3));
        let length = 1 + dice.below(limit.len() + 1);
        let size = if dice.one_in(2) { near_power(power, dice.pick(&[-1, 0, 1])) } else { digits(dice, length) };
        let order = (size.len(), &size).cmp(&(limit.len(), &limit));
        if is_negative { (format!("-{size}"), is_signed && order.is_le()) } else { (size, order.is_lt()) }
    })
}

pub(super) fn decimal(precision: usize, scale: usize) -> Shape {
    shape(format!("Decimal({precision}, {scale})"), move |dice| {
        let (room, any) = (precision - scale, dice.below(precision - scale + 1));
        let (before, after) = (dice.pick(&[any, room, room + 1]), dice.below(scale + 1));
        let whole = if before == 0 { "0".into() } else { digits(dice, before) };
        let sign = if before + after > 0 && dice.one_in(2) { "-" } else { "" };
        (format!("{sign}{whole}{}{}", if after > 0 { "." } else { "" }, digits(dice, after)), before <= room)
    })
}

pub(super) fn float(bits: u32) -> Shape {
    shape(format!("Float{bits}"), move |dice| {
        let text = dice.matching(&[r"-?[1-9]\.[0-9]{1,20}e-?[0-5]"]);
        match (dice.one_in(8), bits) {
            (true, _) => (if bits == 32 { "3.5e38" } else { "-1.8e308" }.into(), false),
            (false, 32) => (text.parse::<f32>().unwrap().to_string(), true),
            (false, _) => (text.parse::<f64>().unwrap().to_string(), true),
        }
    })
}

/// Of strings that match `good` and fit, or match `bad` and do not.
pub(super) fn text(name: &str, good: &'static str, bad: Option<&'static str>) -> Shape {
    shape(name, move |dice| {
        let bad = bad.filter(|_| dice.one_in(5));
        (serde_json::json!(dice.matching(&[bad.unwrap_or(good)])).to_string(), bad.is_none())
    })
}

/// Of JSON texts, likewise.
pub(super) fn literal(name: &str, good: &'static str, bad: &'static str) -> Shape {
    shape(name, move |dice| {
        let fits = !dice.one_in(5);
        (dice.matching(&[if fits { good } else { bad }]), fits)
    })
}

/// The type holds all of the years `first..=last`, and none of the second year after them.
pub(super) fn time(name: &str, first: usize, last: usize, decimals: Option<usize>) -> Shape {
    shape(name, move |dice| {
        let any = first + dice.below(last - first);
        let year = dice.pick(&[any, any, any, first, last, first - 1, last + 2]);
        let day = dice.matching(&["(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])"]);
        let clock = decimals.map_or(String::new(), |count| {
            let point = if count > 0 { "." } else { "" };
            format!(" {}{point}{}", dice.matching(&["[01][0-9](:[0-5][0-9]){2}"]), digits(dice, count))
        });
        (format!(r#""{year}-{day}{clock}""#), (first..=last).contains(&year))
    })
}

pub(super) fn low_cardinality(inner: Shape) -> Shape {
    Shape { name: format!("LowCardinality({})", inner.name), draw: inner.draw }
}

pub(super) fn nullable(inner: Shape) -> Shape {
    shape(format!("Nullable({})", inner.name), move |dice| {
        let Sample { json, fits } = (inner.draw)(dice);
        if dice.one_in(4) { ("null".into(), true) } else { (json, fits) }
    })
}

/// An object if the parts have keys, and otherwise an array.
fn collection<'a>(
    dice: &mut Dice,
    is_object: bool,
    parts: impl Iterator<Item = (&'a str, &'a Shape)>,
) -> (String, bool) {
    let (mut texts, mut fits) = (Vec::new(), true);
    for (key, shape) in parts {
        let sample = (shape.draw)(dice);
        texts.push(if is_object { format!(r#""{key}":{}"#, sample.json) } else { sample.json });
        fits &= sample.fits;
    }
    (if is_object { format!("{{{}}}", texts.join(",")) } else { format!("[{}]", texts.join(",")) }, fits)
}

pub(super) fn array(element: Shape) -> Shape {
    shape(format!("Array({})", element.name), move |dice| {
        let count = dice.below(4);
        collection(dice, false, std::iter::repeat_n(("", &element), count))
    })
}

pub(super) fn map(key: &str, value: Shape) -> Shape {
    shape(format!("Map({key}, {})", value.name), move |dice| {
        let count = dice.below(4);
        collection(dice, true, ["1", "2", "30"].into_iter().take(count).map(|key| (key, &value)))
    })
}

pub(super) fn tuple(is_named: bool, members: [Shape; 2]) -> Shape {
    let [a, b] = if is_named { ["a ", "b "] } else { [""; 2] };
    shape(format!("Tuple({a}{}, {b}{})", members[0].name, members[1].name), move |dice| {
        collection(dice, is_named, ["a", "b"].into_iter().zip(&members))
    })
}
