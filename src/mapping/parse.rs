//! A mapping's text as a syntax tree, where the parser can be trusted with it.

use sqlparser::ast::SelectItem;
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

const MAX_TOKENS: usize = 1500;

fn tokens(sql: &str) -> Option<Vec<Token>> {
    let mut tokens = Tokenizer::new(&PostgreSqlDialect {}, sql).tokenize().ok()?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    for token in &mut tokens {
        if let Token::Word(word) = token
            && word.quote_style.is_none()
        {
            word.value.make_ascii_lowercase();
        }
    }
    Some(tokens)
}

/// `None` unless the tree prints as the same tokens again. The server then gets the text as it is.
pub(super) fn select_list(sql: &str) -> Option<Vec<SelectItem>> {
    let written = tokens(sql).filter(|tokens| tokens.len() <= MAX_TOKENS)?;
    let has_escapes = |token: &Token| matches!(token, Token::EscapedStringLiteral(_) | Token::UnicodeStringLiteral(_));
    let mut parser = Parser::new(&PostgreSqlDialect {}).try_with_sql(sql).ok()?;
    let items = parser.parse_projection().ok()?;
    (!written.iter().any(has_escapes) && tokens(&print(&items))? == written).then_some(items)
}

pub(super) fn print(items: &[SelectItem]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

/// Whether `sql` may read `name`.
pub(super) fn mentions(sql: &str, name: &str) -> bool {
    let is_name = |token: &Token| matches!(token, Token::Word(word) if word.value == name);
    tokens(sql).is_none_or(|tokens| tokens.iter().any(is_name))
}
