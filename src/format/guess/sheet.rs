//! The lines that a spreadsheet puts around its data: titles, a header, empty rows and totals.

use super::column_name;
use super::delimited::DELIMITERS;
use crate::config::{Encoding, MessageFormat};
use crate::model::excerpt;

/// The CSV that a job expects.
pub struct Sheet<'f> {
    delimiter: &'f str,
    names: Vec<String>,
}

impl<'f> Sheet<'f> {
    pub fn of(format: &'f MessageFormat) -> Option<Self> {
        let Encoding::Csv { delimiter } = &format.encoding else { return None };
        Some(Self { delimiter, names: format.columns.iter().map(|column| column_name(&column.name)).collect() })
    }

    /// In a single column, spaces are a value.
    pub fn is_empty(&self, line: &[u8]) -> bool {
        let is_filler = |byte: &u8| byte.is_ascii_whitespace() || self.delimiter.as_bytes().contains(byte);
        // A value may be made of the letters of a long delimiter.
        let has_no_value = || String::from_utf8_lossy(line).split(self.delimiter).all(|it| it.trim().is_empty());
        line.is_empty() || self.names.len() > 1 && line.iter().all(is_filler) && has_no_value()
    }

    /// A header has most of the columns' names. It is an error if it shows that the fields are not the job's.
    pub fn is_header(&self, line: &[u8]) -> Result<bool, String> {
        let line = String::from_utf8_lossy(line);
        for delimiter in [self.delimiter].into_iter().chain(DELIMITERS) {
            let titles = line.split(delimiter).map(|it| it.contains(char::is_alphanumeric).then(|| column_name(it)));
            let titles: Vec<Option<String>> = titles.collect();
            let known = self.names.iter().filter(|name| titles.iter().flatten().any(|it| it == *name)).count();
            if 2 * known <= self.names.len() {
                continue;
            }
            let in_place = self.names.iter().zip(&titles).filter(|(name, it)| it.as_ref() == Some(name)).count();
            let fault = if delimiter != self.delimiter {
                format!("is divided at {delimiter:?}; set the input's delimiter to that")
            } else if titles.len() != self.names.len() {
                let (found, wanted) = (titles.len(), self.names.len());
                format!("has {found} fields for {wanted} input columns; list each, with ignored = true if unwanted")
            } else if in_place < known {
                "has another order than the input columns; list them in the file's order".into()
            } else {
                return Ok(true);
            };
            return Err(format!("the header {} {fault}", excerpt(&line)));
        }
        Ok(false)
    }
}

/// Whether the first field with a value is a word such as "Total".
pub fn is_total(line: &[u8]) -> bool {
    let mut fields = line.split(|byte| b",;\t|\":".contains(byte)).map(<[u8]>::trim_ascii);
    let words = ["total", "totals", "grand total", "subtotal", "sum"];
    let first = fields.find(|field| !field.is_empty());
    first.is_some_and(|field| words.iter().any(|word| field.eq_ignore_ascii_case(word.as_bytes())))
}
