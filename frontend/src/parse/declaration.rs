//! Declarations and function definitions.

use super::declarator::Naming;
use super::{PResult, Parser};
use crate::ast::{FunctionId, Linkage, StmtId, StmtKind, VarId};
use crate::sema::{Attributes, Declarator, Parameters, Specifiers, StorageClass};
use crate::source::Loc;
use crate::symbol::{Keyword, Symbol};
use crate::token::TokenKind;
use crate::types::TypeId;

impl Parser<'_> {
    /// One item at file scope. After an error, it moves on to the next.
    pub fn external_declaration(&mut self) {
        self.recovering(|parser| {
            while parser.eat_keyword(Keyword::Extension) {}
            let mut attributes = Attributes::default();
            parser.attributes(&mut attributes)?;
            match parser.current.kind {
                TokenKind::Semicolon => parser.semicolon(),
                TokenKind::PragmaStart => parser.pragma_outside_function(),
                TokenKind::Keyword(Keyword::Asm) => parser.file_scope_asm(),
                TokenKind::Identifier | TokenKind::Star | TokenKind::LParen => {
                    parser.declaration(attributes, &mut Vec::new())
                }
                _ if parser.at_declaration() => parser.declaration(attributes, &mut Vec::new()),
                _ => Err(parser.expected("a declaration")),
            }
        });
    }

    pub fn at_declaration(&self) -> bool {
        self.at_type_name() || self.at_static_assertion() || self.at_unknown_type()
    }

    fn at_static_assertion(&self) -> bool {
        self.meaning(self.current) == TokenKind::Keyword(Keyword::StaticAssert)
    }

    /// `_Static_assert ( constant-expression (, string)? ) ;`
    pub(super) fn static_assertion(&mut self) -> PResult<()> {
        let loc = self.bump().loc;
        let (condition, text) = self.parenthesized(|parser| {
            let condition = parser.conditional_expression()?;
            let has_text = parser.eat(TokenKind::Comma);
            Ok((
                condition,
                has_text.then(|| parser.string_literal()).transpose()?,
            ))
        })?;
        if self.sema.require_int_constant(condition) == Some(0) {
            let text = text.map(|text| format!(": {}", String::from_utf8_lossy(&text)));
            self.fail(
                loc,
                format!("static assertion failed{}", text.unwrap_or_default()),
            );
        }
        self.semicolon()
    }

    /// `specifiers (declarator (= initializer)?),* ;`, or a function definition. Adds to `items`
    /// what must happen at run time.
    pub(super) fn declaration(
        &mut self,
        attributes: Attributes,
        items: &mut Vec<StmtId>,
    ) -> PResult<()> {
        if self.at_static_assertion() {
            return self.static_assertion();
        }
        let lengths = self.sema.pending_lengths.len();
        let specifiers = self.specifiers(attributes)?;
        if self.eat(TokenKind::Semicolon) {
            self.sema.empty_declaration(&specifiers);
            self.sema.declare_lengths(lengths, items);
            return Ok(());
        }
        let mut is_first = true;
        loop {
            let mut declarator = self.declarator(&specifiers, Naming::Named)?;
            self.asm_label(&mut declarator.attributes)?;
            self.attributes(&mut declarator.attributes)?;
            self.sema.declare_lengths(lengths, items);
            if let Some(parameters) = declarator.parameters()
                && std::mem::take(&mut is_first)
                && (self.at(TokenKind::LBrace)
                    || (!parameters.names.is_empty() && self.at_type_name()))
            {
                return self.function_definition(&specifiers, &declarator, parameters);
            }
            is_first = false;
            self.declare(&specifiers, &declarator, items)?;
            if !self.eat(TokenKind::Comma) {
                return self.semicolon();
            }
        }
    }

    /// Declares one name, and reads its initialiser if it has one.
    fn declare(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        items: &mut Vec<StmtId>,
    ) -> PResult<()> {
        let has_initializer = self.eat(TokenKind::Eq);
        let mut declaration = self
            .sema
            .declaration(specifiers, declarator, has_initializer);
        let (name, loc) = (declaration.name, declaration.loc);
        if declarator
            .parameters()
            .is_some_and(|it| !it.names.is_empty())
        {
            let message = "parameters without types belong only in a function's definition";
            self.sema
                .warn("declaration-missing-parameter-type", loc, message);
        }
        let is_typedef = specifiers.storage == Some(StorageClass::Typedef);
        if is_typedef || self.sema.unit.types.is_function(declaration.ty) {
            if is_typedef {
                self.sema.declare_typedef(&declaration);
            } else {
                let function = self.sema.declare_function(&declaration);
                self.function_declared(function, declarator.parameters());
            }
            if has_initializer || specifiers.is_inferred {
                let name = self.sema.quote(name);
                return Err(self.fail(
                    loc,
                    format!("{name} is not a variable, so it has no initialiser"),
                ));
            }
            return Ok(());
        }

        let is_plain = declarator.derivations.is_empty();
        if (specifiers.is_inferred || specifiers.is_constexpr) && !has_initializer {
            return Err(self.fail(
                loc,
                format!("{} needs an initialiser", self.sema.quote(name)),
            ));
        } else if specifiers.is_inferred && !is_plain {
            return Err(self.fail(
                loc,
                "only a plain name can take its type from its initialiser",
            ));
        }
        let mut inferred_from = None;
        if specifiers.is_inferred {
            let expr = self.assignment_expression()?;
            declaration.ty = self.sema.value_type(expr).with(specifiers.ty.qualifiers());
            inferred_from = Some(expr);
        }
        let var = self.sema.declare_variable(&declaration);
        match inferred_from {
            Some(expr) => self.sema.initialize_with(var, expr),
            None if has_initializer => self.initializer(var)?,
            None => {}
        }
        self.sema.finish_variable(var, &declaration);
        let var = self.variable_declared(var);
        if self.sema.unit[var].linkage == Linkage::None {
            items.push(self.sema.stmt(StmtKind::Declare(var), loc));
        }
        Ok(())
    }

    /// `declaration* { block-item* }`, after the declarator.
    fn function_definition(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        parameters: &Parameters,
    ) -> PResult<()> {
        if !self.sema.at_file_scope() {
            return Err(self.fail(declarator.loc, "nested functions are not supported"));
        }
        if specifiers.storage == Some(StorageClass::Typedef) || specifiers.is_inferred {
            return Err(self.expected("';'"));
        }
        let mut declaration = self.sema.declaration(specifiers, declarator, true);
        let function = self.declare_definition(&mut declaration);
        self.function_declared(function, declarator.parameters());
        let suspended = self.sema.suspend_function();
        self.sema.begin_function(function, &declaration, parameters);
        let parsed = self.function_body(parameters);
        self.sema.resume_function(suspended);
        parsed
    }

    fn function_body(&mut self, parameters: &Parameters) -> PResult<()> {
        while !self.at(TokenKind::LBrace) {
            self.old_style_parameters(parameters)?;
        }
        let mut items = self.sema.finish_parameters(parameters);
        let start = self.bump().loc;
        let end = self.block_items(&mut items)?;
        let block = self.sema.function_block(items, start, end);
        self.function_body_parsed(block);
        self.sema.finish_function(block, end);
        Ok(())
    }

    /// One declaration between the identifier list and the body.
    fn old_style_parameters(&mut self, parameters: &Parameters) -> PResult<()> {
        if !self.at_declaration() {
            return Err(self.expected("'{'"));
        }
        let specifiers = self.specifiers(Attributes::default())?;
        loop {
            let declarator = self.declarator(&specifiers, Naming::Named)?;
            if !parameters
                .names
                .iter()
                .any(|it| Some(it.0) == declarator.name)
            {
                let name = self.sema.quote(declarator.name);
                return Err(self.fail(declarator.loc, format!("{name} is not a parameter")));
            }
            self.sema.declare_parameter(&specifiers, &declarator);
            if !self.eat(TokenKind::Comma) {
                return self.semicolon();
            }
        }
    }

    /// Makes a function that no name refers to, even within another. `body` is given the variables
    /// of the parameters, which are in scope, and returns the statements.
    pub fn hidden_function(
        &mut self,
        name: Symbol,
        result: TypeId,
        parameters: &[(Option<Symbol>, TypeId)],
        loc: Loc,
        body: impl FnOnce(&mut Self, &[VarId]) -> PResult<Vec<StmtId>>,
    ) -> PResult<FunctionId> {
        let suspended = self.sema.suspend_function();
        let (function, variables) = self
            .sema
            .begin_hidden_function(name, result, parameters, loc);
        let items = body(self, &variables).map(|items| {
            let block = self.sema.block(items, loc, loc);
            self.sema.finish_function(block, loc);
        });
        self.sema.resume_function(suspended);
        items.map(|()| function)
    }
}
