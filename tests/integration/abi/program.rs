//! Random functions, as the source of their callers and of their definitions.

use fastrand::Rng;

use super::types::{Type, Types};

const RECORDS: usize = 40;
const FUNCTIONS: usize = 60;

const PRELUDE: &str = r#"
#include <stdarg.h>
int printf(const char *, ...);
void exit(int);
#define CHECK(c) if (!(c)) printf("%s: %s\n", __func__, #c), exit(1)
"#;

/// An argument or a result, with the code that fills it in and the code that checks it.
struct Object {
    name: String,
    ty: String,
    fill: String,
    check: String,
}

impl Object {
    fn new(rng: &mut Rng, name: String, ty: &Type) -> Self {
        let (mut fill, mut check) = (format!("  {} {name};\n", ty.name), String::new());
        for leaf in &ty.leaves {
            let value = format!("({}){}", leaf.ty, leaf.values.pick(rng));
            fill += &format!("  {name}{} = {value};\n", leaf.path);
            check += &format!("  CHECK({name}{} == {value});\n", leaf.path);
        }
        Self {
            name,
            ty: ty.name.clone(),
            fill,
            check,
        }
    }
}

struct Function {
    name: String,
    arguments: Vec<Object>,
    /// How many arguments come before the `...`, if there is one.
    named: Option<usize>,
    result: Object,
    through_pointer: bool,
}

impl Function {
    fn generate(rng: &mut Rng, name: String, types: &Types) -> Self {
        let count = rng.usize(1..=12);
        let named = (rng.u8(..3) == 0).then(|| rng.usize(1..=count));
        let mut arguments = Vec::new();
        while arguments.len() < count {
            let ty = types.pick(rng);
            // `va_start` wants the last named parameter unpromoted too.
            if !ty.is_promoted || named.is_none_or(|named| arguments.len() + 1 < named) {
                arguments.push(Object::new(rng, format!("a{}", arguments.len()), ty));
            }
        }
        let result = types.pick(rng);
        Self {
            name,
            arguments,
            named,
            result: Object::new(rng, "result".to_owned(), result),
            through_pointer: rng.u8(..3) == 0,
        }
    }

    /// The named arguments, and the others.
    fn split(&self) -> (&[Object], &[Object]) {
        let named = self.named.unwrap_or(self.arguments.len());
        self.arguments.split_at(named)
    }

    fn head(&self) -> String {
        let named = self.split().0.iter();
        let parameters = named.map(|it| format!("{} {}", it.ty, it.name));
        let ellipsis = self.named.map(|_| "...".to_owned());
        let parameters: Vec<_> = parameters.chain(ellipsis).collect();
        format!(
            "{} {}({})",
            self.result.ty,
            self.name,
            parameters.join(", ")
        )
    }

    fn definition(&self) -> String {
        let mut text = format!("{} {{\n", self.head());
        if let (Some(_), ([.., last], rest)) = (self.named, self.split()) {
            text += &format!("  va_list list;\n  va_start(list, {});\n", last.name);
            for Object { name, ty, .. } in rest {
                text += &format!("  {ty} {name} = va_arg(list, {ty});\n");
            }
            text += "  va_end(list);\n";
        }
        text.extend(self.arguments.iter().map(|it| it.check.as_str()));
        text + &self.result.fill + "  return result;\n}\n"
    }

    fn call(&self) -> String {
        let Self { name, result, .. } = self;
        let mut text = format!("{};\nvoid call_{name}(void) {{\n", self.head());
        text.extend(self.arguments.iter().map(|it| it.fill.as_str()));
        let mut callee = name.as_str();
        if self.through_pointer {
            text += &format!("  __typeof__({name}) *volatile pointer = {name};\n");
            callee = "pointer";
        }
        let arguments: Vec<_> = self.arguments.iter().map(|it| it.name.as_str()).collect();
        let call = format!("{callee}({})", arguments.join(", "));
        format!(
            "{text}  {} result = {call};\n{}}}\n",
            result.ty, result.check
        )
    }
}

pub struct Program {
    types: Types,
    functions: Vec<Function>,
}

impl Program {
    pub fn generate(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let types = Types::generate(rng, RECORDS);
        let function = |index| Function::generate(rng, format!("f{index}"), &types);
        let functions = (0..FUNCTIONS).map(function).collect();
        Self { types, functions }
    }

    /// The size and the alignment of each type.
    fn layouts(&self) -> impl Iterator<Item = String> {
        let layout = |ty: &Type| format!("sizeof({0}) * 100 + __alignof__({0})", ty.name);
        self.types.all.iter().map(layout)
    }

    pub fn callee(&self) -> String {
        let mut text = format!("{PRELUDE}{}", self.types.definitions);
        text.extend(self.functions.iter().map(Function::definition));
        let layouts: Vec<_> = self.layouts().collect();
        text + &format!("long layouts[] = {{{}}};\n", layouts.join(",\n"))
    }

    pub fn caller(&self) -> String {
        let mut text = format!("{PRELUDE}{}", self.types.definitions);
        text.extend(self.functions.iter().map(Function::call));
        text += "extern long layouts[];\nint main(void) {\n";
        for (index, layout) in self.layouts().enumerate() {
            text += &format!("  CHECK(layouts[{index}] == {layout});\n");
        }
        text.extend(
            self.functions
                .iter()
                .map(|it| format!("  call_{}();\n", it.name)),
        );
        text + "}\n"
    }
}
