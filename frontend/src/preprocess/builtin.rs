//! The macros whose replacements are computed: `__LINE__`, `_Pragma`, `__has_include` and others.

use std::time::SystemTime;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::{Preprocessor, Result, quote};
use crate::diagnostic::Diagnostic;
use crate::rules::Rules;
use crate::sema;
use crate::source::Loc;
use crate::token::{Token, TokenKind};

#[derive(Clone, Copy, Debug)]
pub enum Builtin {
    File,
    FileName,
    BaseFile,
    Line,
    Counter,
    IncludeLevel,
    Date,
    Time,
    Timestamp,
    Pragma,
    HasInclude,
    HasIncludeNext,
    HasAttribute,
    HasCAttribute,
    HasFunction,
    HasFeature,
}

impl Builtin {
    pub const ALL: [(&str, Self); 17] = [
        ("__FILE__", Self::File),
        ("__FILE_NAME__", Self::FileName),
        ("__BASE_FILE__", Self::BaseFile),
        ("__LINE__", Self::Line),
        ("__COUNTER__", Self::Counter),
        ("__INCLUDE_LEVEL__", Self::IncludeLevel),
        ("__DATE__", Self::Date),
        ("__TIME__", Self::Time),
        ("__TIMESTAMP__", Self::Timestamp),
        ("_Pragma", Self::Pragma),
        ("__has_include", Self::HasInclude),
        ("__has_include_next", Self::HasIncludeNext),
        ("__has_attribute", Self::HasAttribute),
        ("__has_c_attribute", Self::HasCAttribute),
        ("__has_builtin", Self::HasFunction),
        ("__has_feature", Self::HasFeature),
        ("__has_extension", Self::HasFeature),
    ];
}

/// What `__has_feature` and `__has_extension` answer yes to.
const FEATURES: [&str; 6] = [
    "c_alignas",
    "c_alignof",
    "c_atomic",
    "c_generic_selections",
    "c_static_assert",
    "c_thread_local",
];

impl Preprocessor<'_> {
    /// Replaces a built-in macro; false if it must stay as it is for now.
    pub(super) fn expand_builtin(&mut self, builtin: Builtin, name: Token) -> Result<bool> {
        let number = |value: u32| (TokenKind::Number, value.to_string().into_bytes());
        let string = |text: &str| (TokenKind::String, quote(text.as_bytes()));
        let prefix_map = &self.options.preprocessor.prefix_map;
        let (kind, spelling) = match builtin {
            Builtin::File => string(&prefix_map.apply(self.sources.position(name.loc).file)),
            Builtin::FileName => {
                let path = self.sources.position(name.loc).file;
                string(path.rsplit_once('/').map_or(path, |(_, name)| name))
            }
            Builtin::BaseFile => string(&prefix_map.apply(self.sources.main_file())),
            Builtin::Line => number(self.sources.position(name.loc).line),
            Builtin::Counter => {
                self.counter += 1;
                number(self.counter - 1)
            }
            Builtin::IncludeLevel => number(self.includers.len() as u32),
            Builtin::Date => string(&format_time("%b %e %Y", SystemTime::now(), name.loc)?),
            Builtin::Time => string(&format_time("%H:%M:%S", SystemTime::now(), name.loc)?),
            Builtin::Timestamp => {
                let status = std::fs::metadata(self.sources.position(name.loc).file);
                match status.and_then(|status| status.modified()) {
                    Ok(time) => string(&format_time("%a %b %e %H:%M:%S %Y", time, name.loc)?),
                    Err(_) => string("??? ??? ?? ??:??:?? ????"),
                }
            }
            // A pragma takes effect where it ends up, not in an argument or a directive.
            Builtin::Pragma if self.argument_depth > 0 || self.file.lexer.in_directive => {
                return Ok(false);
            }
            Builtin::Pragma => {
                let literal = self.parenthesised(|this| {
                    this.expect_operand(TokenKind::String, "a string literal")
                })?;
                self.pragma_operator(name, literal)?;
                return Ok(true);
            }
            Builtin::HasInclude | Builtin::HasIncludeNext => {
                let header = self.parenthesised(Self::header_name)?;
                let is_next = matches!(builtin, Builtin::HasIncludeNext);
                number(self.has_header(&header, is_next).into())
            }
            Builtin::HasAttribute | Builtin::HasCAttribute => {
                let (scope, name) = self.parenthesised(Self::attribute_name)?;
                number(match (scope.as_deref(), builtin) {
                    (None, Builtin::HasCAttribute) => sema::has_c_attribute(&name).unwrap_or(0),
                    (None | Some("gnu"), _) => {
                        sema::has_attribute(&name, self.options.target()).into()
                    }
                    (Some("omp"), _) => {
                        let is_known = name == "directive" || name == "sequence";
                        (is_known && (self.options.openmp || self.options.openmp_simd)).into()
                    }
                    _ => 0,
                })
            }
            Builtin::HasFunction => {
                let name = self.parenthesised(Self::name_operand)?;
                number(sema::has_builtin(&name, self.options.target()).into())
            }
            Builtin::HasFeature => {
                let name = self.parenthesised(Self::name_operand)?;
                let name = without_underscores(&name);
                let sanitiser = name
                    .strip_suffix("_sanitizer")
                    .and_then(Rules::of_sanitiser);
                let is_on = sanitiser.is_some_and(|rule| self.options.rules.contains(rule));
                number((is_on || FEATURES.contains(&name)).into())
            }
        };
        let token = Token::new(kind, self.interner.intern(spelling), name.loc);
        self.pending.push(token);
        Ok(true)
    }

    /// Reads a built-in macro's operand, with the parentheses around it.
    fn parenthesised<T>(&mut self, operand: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.nested(self.file.lexer.loc(), |this| {
            this.expect_operand(TokenKind::LParen, "'('")?;
            let value = operand(this)?;
            this.expect_operand(TokenKind::RParen, "')'")?;
            Ok(value)
        })
    }

    pub(super) fn expect_operand(&mut self, kind: TokenKind, what: &str) -> Result<Token> {
        let token = self.next();
        if token.kind != kind {
            self.unread_end(token);
            return Err(self.expected(what, token));
        }
        Ok(token)
    }

    fn name_operand(&mut self) -> Result<String> {
        let token = self.next_raw();
        self.name_of(token)
    }

    fn name_of(&mut self, token: Token) -> Result<String> {
        if token.kind != TokenKind::Identifier {
            self.unread_end(token);
            return Err(self.expected("a name", token));
        }
        Ok(self.interner.name(token.symbol).into_owned())
    }

    /// attribute = (name "::")? name
    fn attribute_name(&mut self) -> Result<(Option<String>, String)> {
        let first = self.next();
        let first = without_underscores(&self.name_of(first)?).to_owned();
        let next = self.next();
        if next.kind != TokenKind::Colon {
            self.pending.push(next);
            return Ok((None, first));
        }
        self.expect_operand(TokenKind::Colon, "'::'")?;
        let second = without_underscores(&self.name_operand()?).to_owned();
        Ok((Some(first), second))
    }
}

fn without_underscores(name: &str) -> &str {
    let inner = name
        .strip_prefix("__")
        .and_then(|rest| rest.strip_suffix("__"));
    inner.unwrap_or(name)
}

/// `time` in the local zone, unless `SOURCE_DATE_EPOCH` sets another for reproducible builds.
fn format_time(format: &str, time: SystemTime, loc: Loc) -> Result<String> {
    let time = match std::env::var("SOURCE_DATE_EPOCH") {
        Err(_) => jiff::Zoned::try_from(time).unwrap_or_default(),
        Ok(seconds) => (seconds.parse().ok())
            .and_then(|seconds| Timestamp::from_second(seconds).ok())
            .ok_or_else(|| Diagnostic::error(loc, "SOURCE_DATE_EPOCH is not a number of seconds"))?
            .to_zoned(TimeZone::UTC),
    };
    Ok(time.strftime(format).to_string())
}
