//! The statements that postgres_fdw sends, and dgkafka's own one.

use bytes::Bytes;
use sqlparser::ast::Expr;
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::fault::{Answer, Fault};
use super::limits::MAX_STATEMENT_BYTES;
use crate::model::excerpt;

/// With `STACK_BYTES` of the server, this keeps even a tree that is one long chain within the stack.
const MAX_CONDITION_TOKENS: usize = 100_000;

pub(super) enum Statement {
    /// One that changes nothing here, with its tag.
    Nothing(&'static str),
    Begin,
    Commit,
    Rollback,
    Savepoint(String),
    Release(String),
    RollbackTo(String),
    /// `None` for all.
    Deallocate(Option<String>),
    Declare(String, Select),
    Fetch(String, usize),
    Rewind(String),
    Close(String),
    Insert(Insert),
    Request(String),
}

/// `part` is what is wanted of the job: rows, messages, offsets or write.
#[derive(Clone)]
pub(super) struct Relation {
    pub part: String,
    pub job: String,
}

pub(super) struct Select {
    /// "null" stands for no column.
    pub columns: Vec<String>,
    pub relation: Relation,
    condition: Vec<Token>,
}

/// Its values are all parameters, in order.
pub(super) struct Insert {
    pub relation: Relation,
    pub columns: Vec<String>,
    pub rows: usize,
    pub returning: Vec<String>,
}

pub(super) fn parse(sql: &str) -> Answer<Vec<Statement>> {
    if sql.len() > MAX_STATEMENT_BYTES {
        return Err(Fault::limit("the statement is longer than 1 MiB"));
    }
    let refusal = || {
        Fault::unsupported(format!(
            "xdrive reads and appends to topics through the ext_* tables, and cannot run {}",
            excerpt(sql)
        ))
    };
    let mut tokens = Tokenizer::new(&PostgreSqlDialect {}, sql).tokenize().map_err(|_| refusal())?;
    tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
    let statements = tokens.split(|token| *token == Token::SemiColon).filter(|tokens| !tokens.is_empty());
    let whole = |tokens| {
        let mut rest = Tokens(tokens);
        rest.statement().filter(|_| rest.0.is_empty()).ok_or_else(refusal)
    };
    statements.map(whole).collect()
}

struct Tokens<'a>(&'a [Token]);

impl<'a> Tokens<'a> {
    fn next(&mut self) -> Option<&'a Token> {
        self.0.split_off_first()
    }

    fn name(&mut self) -> Option<String> {
        match self.next()? {
            Token::Word(word) if word.quote_style.is_some() => Some(word.value.clone()),
            Token::Word(word) => Some(word.value.to_lowercase()),
            _ => None,
        }
    }

    /// Takes these words and signs, if they are what comes next.
    fn take(&mut self, text: &str) -> Option<()> {
        let mut rest = Self(self.0);
        text.split(' ')
            .all(|wanted| rest.next().is_some_and(|token| token.to_string().eq_ignore_ascii_case(wanted)))
            .then(|| self.0 = rest.0)
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.take(",").is_some() {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn relation(&mut self) -> Option<Relation> {
        Some(Relation { part: self.name()?, job: self.take(".").and_then(|()| self.name())? })
    }

    fn ignoring_rest(&mut self, statement: Statement) -> Statement {
        self.0 = &[];
        statement
    }

    fn statement(&mut self) -> Option<Statement> {
        let verb = self.name()?;
        let _ = self.take("TRANSACTION");
        Some(match verb.as_str() {
            "set" => self.ignoring_rest(Statement::Nothing("SET")),
            "start" | "begin" => self.ignoring_rest(Statement::Begin),
            "commit" => Statement::Commit,
            "rollback" if self.take("TO SAVEPOINT").is_some() => Statement::RollbackTo(self.name()?),
            "abort" | "rollback" => Statement::Rollback,
            "savepoint" => Statement::Savepoint(self.name()?),
            "release" => Statement::Release(self.take("SAVEPOINT").and_then(|()| self.name())?),
            "deallocate" => Statement::Deallocate(Some(self.name()?).filter(|name| name != "all")),
            "declare" => Statement::Declare(self.name()?, self.take("CURSOR FOR SELECT").and_then(|()| self.select())?),
            "fetch" => {
                let count = self.next()?.to_string().parse().ok()?;
                Statement::Fetch(self.take("FROM").and_then(|()| self.name())?, count)
            }
            "move" => Statement::Rewind(self.take("BACKWARD ALL IN").and_then(|()| self.name())?),
            "close" => Statement::Close(self.name()?),
            "insert" => Statement::Insert(self.take("INTO").and_then(|()| self.insert())?),
            "xdrive" => match self.next()? {
                Token::SingleQuotedString(request) => Statement::Request(request.clone()),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn select(&mut self) -> Option<Select> {
        let columns = self.list(Self::name).filter(|columns| columns.len() <= 2000)?;
        let relation = self.take("FROM").and_then(|()| self.relation())?;
        let condition =
            self.take("WHERE").filter(|()| !self.0.is_empty()).map(|()| std::mem::take(&mut self.0).to_vec());
        Some(Select { columns, relation, condition: condition.unwrap_or_default() })
    }

    fn insert(&mut self) -> Option<Insert> {
        let relation = self.relation()?;
        let columns = self.take("(").and_then(|()| self.list(Self::name))?;
        self.take(") VALUES")?;
        let mut numbers = 1..;
        let rows = self.list(|row| {
            let values = row.take("(").and_then(|()| row.list(|value| value.take(&format!("${}", numbers.next()?))))?;
            row.take(")").filter(|()| values.len() == columns.len())
        })?;
        let _ = self.take("ON CONFLICT DO NOTHING");
        let returning = self.take("RETURNING").map_or(Some(Vec::new()), |()| self.list(Self::name))?;
        (columns.len() <= 2000 && returning.len() <= 2000).then_some(Insert {
            relation,
            rows: rows.len(),
            columns,
            returning,
        })
    }
}

impl Select {
    /// The WHERE clause with its parameters filled in; `Err` if it cannot be read.
    pub(super) fn condition(&self, parameters: &[Option<Bytes>]) -> Result<Option<Expr>, ()> {
        if self.condition.is_empty() {
            return Ok(None);
        }
        let literal = |text: &str| {
            // No message has a time outside these years.
            Token::SingleQuotedString(match text {
                "infinity" => "9999-12-31 23:59:59.999999+00".into(),
                "-infinity" => "0001-01-01 00:00:00+00".into(),
                early
                    if early.ends_with(" BC") || early.len() > 19 && early < "1900" && early.as_bytes()[4] == b'-' =>
                {
                    "0001-01-01 00:00:00+00".into()
                }
                late if late.find('-').is_some_and(|digits| digits > 4) && late.contains(':') => {
                    "9999-12-31 23:59:59.999999+00".into()
                }
                other => other.into(),
            })
        };
        let filled = |token: &Token| match token {
            Token::Placeholder(place) => {
                match parameters.get(place.get(1..)?.parse::<usize>().ok()?.checked_sub(1)?)? {
                    Some(value) => {
                        Some(literal(str::from_utf8(value).ok().filter(|text| text.len() <= MAX_STATEMENT_BYTES)?))
                    }
                    None => Some(Token::make_keyword("NULL")),
                }
            }
            Token::SingleQuotedString(text) => Some(literal(text)),
            other => Some(other.clone()),
        };
        (self.condition.len() <= MAX_CONDITION_TOKENS).then_some(()).ok_or(())?;
        let mut parser = Parser::new(&PostgreSqlDialect {})
            .with_tokens(self.condition.iter().map(filled).collect::<Option<_>>().ok_or(())?);
        parser.parse_expr().ok().filter(|_| parser.peek_token().token == Token::EOF).map(Some).ok_or(())
    }
}
