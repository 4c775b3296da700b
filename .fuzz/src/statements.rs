//! The input is what a client sends to xdrive: statements, then parameters.

use bytes::Bytes;

use crate::SEPARATOR;
use crate::mapping::{Condition, Region};
use crate::rows::{TIME, Values};
use crate::statement::{self, Statement};

pub fn run(input: &[u8]) {
    let mut parts = input.split(|byte| *byte == SEPARATOR);
    let Some(Ok(sql)) = parts.next().map(str::from_utf8) else { return };
    let parameters: Vec<_> = parts.map(|part| (!part.is_empty()).then(|| Bytes::copy_from_slice(part))).collect();
    for statement in statement::parse(sql).unwrap_or_default() {
        if let Statement::Declare(_, select) = statement
            && let Ok(Some(tree)) = select.condition(&parameters)
            && let Some(condition) = Condition::compile(&tree)
        {
            check_regions(&condition);
        }
    }
}

/// A scan reads only the regions, so they must hold every message that meets the condition.
fn check_regions(condition: &Condition) {
    let (regions, values) = (Condition::regions(Some(condition)), Values(vec![b"key".to_vec(); 6]));
    for message in values.iter().filter(|message| condition.holds(*message) == Ok(true)) {
        let place = [3, message.index as i64, TIME + message.index as i64];
        let holds_it = |Region(ranges): &Region| ranges.iter().zip(&place).all(|(range, at)| range.contains(at));
        assert!(regions.iter().any(holds_it), "{place:?} is outside {regions:?}");
    }
}
