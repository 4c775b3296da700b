//! Random expressions over every compiled operator and function, and messages for them.

use super::dice::Dice;
use super::documents;
use super::grammar::{CHOICES, KINDS, Kind, choices};
use super::spellings::Spellings;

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
            expressions.push(expression(dice, form, kind, depth, has_parentheses));
        }
    }
    expressions
}

/// Each operator with each operator as an operand, and no parentheses to say which binds first.
pub(super) fn every_pair(dice: &mut Dice) -> Vec<Expression> {
    const OPERATORS: &str = "$int - $int; $int * $int; $int / $int; $int % $int; - $int; $text || $int; $bool || $text;
        $int < $int; $bool = $bool; $text <> $text; $bool IS NULL; $int IS NOT NULL; $bool IN (true);
        $int NOT IN (1, 2); $bool BETWEEN $bool AND $bool; $int NOT BETWEEN $int AND $int; NOT $bool;
        $bool AND $bool; $bool OR $bool; $json ->> $int";
    let mut expressions = Vec::new();
    for outer in choices(OPERATORS) {
        for (at, _) in outer.match_indices('$') {
            for inner in choices(OPERATORS) {
                let form = [&outer[..at], inner, after_name(&outer[at + 1..])].concat();
                expressions.push(expression(dice, &form, &KINDS[0], 0, false));
            }
        }
    }
    expressions
}

fn expression(dice: &mut Dice, form: &str, own: &'static Kind, depth: usize, has_parentheses: bool) -> Expression {
    let mut tree = Tree { dice, has_parentheses, keys: Vec::new() };
    Expression { sql: tree.filled(form, own, depth), keys: tree.keys }
}

fn after_name(form: &str) -> &str {
    form.trim_start_matches(|letter: char| letter.is_ascii_lowercase())
}

impl Tree<'_> {
    fn filled(&mut self, form: &str, own: &'static Kind, depth: usize) -> String {
        let Some(at) = form.find(['$', '@']) else { return form.to_owned() };
        let rest = after_name(&form[at + 1..]);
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
