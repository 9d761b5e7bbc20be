//! The syntax of formulas. They are our own text, so a fault in one is a panic.

pub enum Formula {
    Number(i128),
    Name(&'static str),
    /// Machine code, in hexadecimal.
    Code(&'static str),
    Negate(Box<Self>),
    Complement(Box<Self>),
    Binary(Operator, Box<[Self; 2]>),
    Conditional(Box<[Self; 3]>),
    Call(&'static str, Vec<Self>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    /// `a[i]`.
    Lane,
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    And,
    Xor,
    Or,
}

/// With their precedence. Each comes before any other that it starts with.
const OPERATORS: [(&str, u8, Operator); 16] = [
    ("*", 7, Operator::Multiply),
    ("/", 7, Operator::Divide),
    ("%", 7, Operator::Remainder),
    ("+", 6, Operator::Add),
    ("-", 6, Operator::Subtract),
    ("<<", 5, Operator::ShiftLeft),
    (">>", 5, Operator::ShiftRight),
    ("<=", 4, Operator::LessEqual),
    (">=", 4, Operator::GreaterEqual),
    ("<", 4, Operator::Less),
    (">", 4, Operator::Greater),
    ("==", 3, Operator::Equal),
    ("!=", 3, Operator::NotEqual),
    ("&", 2, Operator::And),
    ("^", 1, Operator::Xor),
    ("|", 0, Operator::Or),
];

impl Formula {
    pub(super) fn parse(text: &'static str) -> Self {
        let mut parser = Parser { rest: text };
        let formula = parser.conditional();
        assert!(parser.rest.is_empty(), "stray text in '{text}'");
        formula
    }
}

struct Parser {
    /// It never starts with a space.
    rest: &'static str,
}

impl Parser {
    fn take(&mut self, length: usize) -> &'static str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.starts_with(text) && !self.take(text.len()).is_empty()
    }

    fn expect(&mut self, text: &str) {
        assert!(self.eat(text), "expected '{text}' before '{}'", self.rest);
    }

    /// `binary (? conditional : conditional)?`
    fn conditional(&mut self) -> Formula {
        let condition = self.binary(0);
        if !self.eat("?") {
            return condition;
        }
        let then = self.conditional();
        self.expect(":");
        Formula::Conditional(Box::new([condition, then, self.conditional()]))
    }

    fn binary(&mut self, lowest: u8) -> Formula {
        let mut left = self.unary();
        while let Some(&(text, precedence, operator)) =
            OPERATORS.iter().find(|it| self.rest.starts_with(it.0))
            && precedence >= lowest
        {
            self.expect(text);
            left = Formula::Binary(operator, Box::new([left, self.binary(precedence + 1)]));
        }
        left
    }

    /// `(- | ~) unary | primary ([ conditional ])?`
    fn unary(&mut self) -> Formula {
        if self.eat("-") {
            return Formula::Negate(Box::new(self.unary()));
        }
        if self.eat("~") {
            return Formula::Complement(Box::new(self.unary()));
        }
        let operand = self.primary();
        if !self.eat("[") {
            return operand;
        }
        let index = self.conditional();
        self.expect("]");
        Formula::Binary(Operator::Lane, Box::new([operand, index]))
    }

    /// `( conditional ) | "code" | number | name | name ( conditional, ... )`
    fn primary(&mut self) -> Formula {
        if self.eat("(") {
            let inner = self.conditional();
            self.expect(")");
            return inner;
        }
        if self.eat("\"") {
            let code = self.take_while(|it| it != '"');
            self.expect("\"");
            return Formula::Code(code);
        }
        let word = self.take_while(|it| it.is_ascii_alphanumeric() || it == '_' || it == '$');
        assert!(!word.is_empty(), "expected an operand: '{}'", self.rest);
        let (digits, radix) = word.strip_prefix("0x").map_or((word, 10), |it| (it, 16));
        if let Ok(number) = i128::from_str_radix(digits, radix) {
            return Formula::Number(number);
        }
        if !self.eat("(") {
            return Formula::Name(word);
        }
        let mut arguments = Vec::new();
        while !self.eat(")") {
            arguments.push(self.conditional());
            self.eat(",");
        }
        Formula::Call(word, arguments)
    }

    fn take_while(&mut self, belongs: fn(char) -> bool) -> &'static str {
        self.take(self.rest.len() - self.rest.trim_start_matches(belongs).len())
    }
}
