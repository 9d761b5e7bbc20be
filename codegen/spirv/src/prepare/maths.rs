//! The C library's mathematical functions. Most are the optimiser's routines; here are the rest,
//! which need a loop, or take or give something other than floats.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use forklift_optimise::maths::{Domain, Routine};

use super::flatten::Flattener;
use super::output::Output;
use crate::refusal::Refusal;

impl Flattener<'_> {
    /// Writes out a call that wants results of these `types`, if it is to one of these functions.
    pub fn expand_maths(
        &mut self,
        name: &str,
        args: &[Value],
        types: &[Type],
    ) -> Result<Option<Vec<Value>>, Refusal> {
        let given: Vec<_> = args.iter().map(|&arg| self.output.type_of(arg)).collect();
        let (ty, stem) = match (given.first(), name.strip_suffix('f')) {
            (Some(&F32), Some(stem)) => (F32, stem),
            (Some(&F64), _) => (F64, name),
            _ => return Ok(None),
        };
        let x = args[0];
        let is_plain = |arity| given == vec![ty; arity] && types == [ty];
        let store = |output: &mut Output, value, address| {
            (output.cursor().ins()).store(MemFlagsData::trusted(), value, address, 0);
        };
        let result = match (stem, &given[1..], types) {
            ("pow", ..) if is_plain(2) && self.is_two(args[1]) => {
                self.output.cursor().ins().fmul(x, x)
            }
            ("fmod", ..) if is_plain(2) => remainder(&mut self.output, x, args[1]),
            ("ldexp" | "scalbn" | "scalbln", [I32 | I64], _) if types == [ty] => {
                let count = self.output.cursor().ins().fcvt_from_sint(ty, args[1]);
                self.routine("scalb", &[x, count])?
            }
            ("lround" | "llround" | "lrint" | "llrint", [], [I64]) => {
                let whole = self.routine(stem.trim_start_matches('l'), args)?;
                self.output.cursor().ins().fcvt_to_sint_sat(I64, whole)
            }
            ("frexp", [I64], _) if types == [ty] => {
                let (fraction, exponent) = self.split_exponent(x)?;
                store(&mut self.output, exponent, args[1]);
                fraction
            }
            ("modf", [I64], _) if types == [ty] => {
                let mut cursor = self.output.cursor();
                let (whole, zero) = (cursor.ins().trunc(x), constant(&mut cursor, ty, 0.0));
                let is_whole = cursor.ins().fcmp(FloatCC::Equal, whole, x);
                let fraction = cursor.ins().fsub(x, whole);
                let fraction = cursor.ins().select(is_whole, zero, fraction);
                store(&mut self.output, whole, args[1]);
                self.output.cursor().ins().fcopysign(fraction, x)
            }
            ("sincos", [I64, I64], []) => {
                for (name, address) in [("sin", args[1]), ("cos", args[2])] {
                    let value = self.routine(name, &[x])?;
                    store(&mut self.output, value, address);
                }
                return Ok(Some(Vec::new()));
            }
            _ if Routine::named(name).is_some_and(|it| it.ty() == ty && is_plain(it.arity())) => {
                self.routine(stem, args)?
            }
            _ => return Ok(None),
        };
        Ok(Some(vec![result]))
    }

    /// Applies the routine whose `double` form has this name, in the type of its arguments.
    pub fn routine(&mut self, stem: &str, args: &[Value]) -> Result<Value, Refusal> {
        let ty = self.output.type_of(args[0]);
        let suffix = if ty == F32 { "f" } else { "" };
        let routine = Routine::named(&format!("{stem}{suffix}")).expect("the routine exists");
        let Some(limit) = routine.limit() else {
            return self.inline_routine(&routine.body(Domain::Whole), args);
        };
        let mut cursor = self.output.cursor();
        let (size, limit) = (cursor.ins().fabs(args[0]), constant(&mut cursor, ty, limit));
        let is_huge = cursor.ins().fcmp(FloatCC::GreaterThanOrEqual, size, limit);
        let (ordinary, join) = (self.output.branch(is_huge), self.output.new_block(&[ty]));
        for (block, domain) in [
            (self.output.block, Domain::Whole),
            (ordinary, Domain::Ordinary),
        ] {
            self.output.enter(block);
            let result = self.inline_routine(&routine.body(domain), args)?;
            self.output.jump(join, &[result]);
        }
        Ok(self.output.enter(join)[0])
    }

    fn is_two(&self, value: Value) -> bool {
        let two = match self.output.type_of(value) {
            F32 => 2f32.to_bits().into(),
            _ => 2f64.to_bits(),
        };
        self.output.constant(value) == Some(two)
    }

    /// `x` as a fraction from ½ up to 1, and an `i32` exponent.
    fn split_exponent(&mut self, x: Value) -> Result<(Value, Value), Refusal> {
        let (ty, exponent) = (self.output.type_of(x), self.routine("logb", &[x])?);
        let mut cursor = self.output.cursor();
        let [zero, one, infinity] =
            [0.0, 1.0, f64::INFINITY].map(|it| constant(&mut cursor, ty, it));
        let size = cursor.ins().fabs(exponent);
        let is_ordinary = cursor.ins().fcmp(FloatCC::LessThan, size, infinity);
        let exponent = cursor.ins().fadd(exponent, one);
        let exponent = cursor.ins().select(is_ordinary, exponent, zero);
        let (count, back) = (
            cursor.ins().fcvt_to_sint_sat(I32, exponent),
            cursor.ins().fneg(exponent),
        );
        Ok((self.routine("scalb", &[x, back])?, count))
    }
}

/// `fmod`, by long division in binary. Every step is exact.
fn remainder(output: &mut Output, x: Value, y: Value) -> Value {
    let ty = output.type_of(x);
    let [double, halve, exit] = [1, 2, 1].map(|count| output.new_block(&vec![ty; count]));
    let mut cursor = output.cursor();
    let [zero, half, infinity, nan] =
        [0.0, 0.5, f64::INFINITY, f64::NAN].map(|it| constant(&mut cursor, ty, it));
    let (dividend, divisor) = (cursor.ins().fabs(x), cursor.ins().fabs(y));
    let is_finite = cursor.ins().fcmp(FloatCC::LessThan, dividend, infinity);
    let divides = cursor.ins().fcmp(FloatCC::GreaterThan, divisor, zero);
    let is_defined = cursor.ins().band(is_finite, divides);
    (cursor.ins()).brif(is_defined, double, &[divisor.into()], exit, &[nan.into()]);

    let multiple = output.enter(double)[0];
    let mut cursor = output.cursor();
    let twice = cursor.ins().fadd(multiple, multiple);
    let fits = cursor.ins().fcmp(FloatCC::LessThanOrEqual, twice, dividend);
    (cursor.ins()).brif(
        fits,
        double,
        &[twice.into()],
        halve,
        &[dividend.into(), multiple.into()],
    );

    let state = output.enter(halve);
    let (rest, multiple, mut cursor) = (state[0], state[1], output.cursor());
    let fits = cursor.ins().fcmp(FloatCC::LessThanOrEqual, multiple, rest);
    let less = cursor.ins().fsub(rest, multiple);
    let (rest, next) = (
        cursor.ins().select(fits, less, rest),
        cursor.ins().fmul(multiple, half),
    );
    let goes_on = cursor.ins().fcmp(FloatCC::GreaterThan, multiple, divisor);
    (cursor.ins()).brif(
        goes_on,
        halve,
        &[rest.into(), next.into()],
        exit,
        &[rest.into()],
    );

    let rest = output.enter(exit)[0];
    output.cursor().ins().fcopysign(rest, x)
}

pub fn constant(cursor: &mut FuncCursor, ty: Type, number: f64) -> Value {
    match ty {
        F32 => cursor.ins().f32const(number as f32),
        _ => cursor.ins().f64const(number),
    }
}
