//! The optimiser's mathematical routines, compiled for the host and compared with its C library.

use std::f64::consts::FRAC_PI_2;
use std::mem::transmute;

use cranelift_codegen::Context;
use cranelift_codegen::ir::types::F32;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, default_libcall_names};
use forklift_codegen::optimise::maths::{Domain, Routine};
use libloading::Library;

const SAMPLES: usize = 20_000;

/// What must agree with the C library to the last bit.
const EXACT: &[&str] = &[
    "ceil",
    "copysign",
    "fabs",
    "fdim",
    "floor",
    "fmax",
    "fmin",
    "logb",
    "nearbyint",
    "rint",
    "round",
    "scalb",
    "sqrt",
    "trunc",
];

/// A function of up to three floats. Both targets pass them in registers, so spare ones do no harm.
#[derive(Clone, Copy)]
struct Code {
    address: *const u8,
    is_single: bool,
}

impl Code {
    fn compile(routine: Routine, domain: Domain) -> Self {
        let mut module = JITModule::new(JITBuilder::new(default_libcall_names()).unwrap());
        let mut context = Context::for_function(routine.body(domain));
        assert_eq!(context.func.layout.blocks().count(), 1);
        let id = module
            .declare_anonymous_function(&context.func.signature)
            .unwrap();
        module.define_function(id, &mut context).unwrap();
        module.finalize_definitions().unwrap();
        Self {
            address: module.get_finalized_function(id),
            is_single: routine.ty() == F32,
        }
    }

    fn named(name: &str) -> Self {
        Self::compile(Routine::named(name).unwrap(), Domain::Whole)
    }

    fn of_libm(routine: Routine) -> Self {
        // SAFETY: loading the C library again does nothing, and it is never unloaded.
        let address = unsafe {
            let library = Box::leak(Box::new(Library::new("libm.so.6").unwrap()));
            *library.get(routine.name().as_bytes()).unwrap()
        };
        let is_single = routine.ty() == F32;
        Self { address, is_single }
    }

    fn call(self, [x, y, z]: [f64; 3]) -> f64 {
        type Function<T> = extern "C" fn(T, T, T) -> T;
        // SAFETY: that is its signature, but for spare arguments.
        unsafe {
            if self.is_single {
                let function = transmute::<*const u8, Function<f32>>(self.address);
                return function(x as f32, y as f32, z as f32).into();
            }
            transmute::<*const u8, Function<f64>>(self.address)(x, y, z)
        }
    }

    /// How many floats lie from one to the other. Zeros of different signs, and a NaN and a
    /// number, are far apart.
    fn distance(self, a: f64, b: f64) -> u64 {
        match self.is_single {
            _ if a.is_nan() && b.is_nan() => 0,
            _ if a.is_nan() || b.is_nan() => u64::MAX,
            true => (a as f32).to_bits().abs_diff((b as f32).to_bits()).into(),
            false => a.to_bits().abs_diff(b.to_bits()),
        }
    }
}

fn special_values(is_single: bool) -> Vec<f64> {
    let limits = match is_single {
        true => [f32::MAX, f32::MIN_POSITIVE, f32::from_bits(1)].map(f64::from),
        false => [f64::MAX, f64::MIN_POSITIVE, f64::from_bits(1)],
    };
    let plain = [
        0.0,
        0.5,
        1.0,
        2.0,
        2.5,
        3.0,
        1e10,
        1e22,
        f64::INFINITY,
        f64::NAN,
    ];
    let sizes = plain.into_iter().chain(limits);
    sizes.flat_map(|size| [size, -size]).collect()
}

fn sample(random: &mut fastrand::Rng, is_single: bool) -> f64 {
    let size = match random.u8(..8) {
        0 if is_single => f32::from_bits(random.u32(..f32::MAX.to_bits())).into(),
        0 => f64::from_bits(random.u64(..f64::MAX.to_bits())),
        1 => 1.0 + (random.f64() - 0.5) * 2f64.powi(random.i32(-50..=0)),
        2 => f64::from(random.u32(..1 << 22) >> random.u32(..22)) * FRAC_PI_2,
        3 => random.f64() * if is_single { 110.0 } else { 760.0 },
        4 => random.u8(..40).into(),
        _ => random.f64() * 2f64.powi(random.i32(-2..5)),
    };
    if random.bool() { size } else { -size }
}

fn arguments(routine: Routine) -> Vec<[f64; 3]> {
    let is_single = routine.ty() == F32;
    let mut all = vec![[0.0; 3]];
    for position in 0..routine.arity() {
        let with_each = |mut args: [f64; 3]| {
            special_values(is_single).into_iter().map(move |value| {
                args[position] = value;
                args
            })
        };
        all = all.into_iter().flat_map(with_each).collect();
    }
    let mut random = fastrand::Rng::with_seed(7);
    for index in 0..SAMPLES {
        let [x, y, z] = [(); 3].map(|()| sample(&mut random, is_single));
        all.push(match index % 4 {
            // A power near the ends of the range, and a sum that cancels.
            0 if routine.arity() == 2 => [x, z / x.abs().ln(), 0.0],
            0 => [x, y, -x * y],
            _ => [x, y, z],
        });
    }
    all
}

#[test]
fn every_routine_agrees_with_the_c_library() {
    let mut failures = Vec::new();
    for routine in Routine::all() {
        let name = routine.name();
        let (ours, theirs) = (Code::named(&name), Code::of_libm(routine));
        let is = |double: &&str| name == *double || name.strip_suffix('f') == Some(double);
        let error = |args: [f64; 3]| {
            let (got, expected) = (ours.call(args), theirs.call(args));
            // C leaves open which of two zeros is the greater.
            let is_open = ["fmin", "fmax"].iter().any(is) && got == expected;
            let distance = if is_open {
                0
            } else {
                ours.distance(got, expected)
            };
            (distance, args, got, expected)
        };
        let worst = arguments(routine)
            .into_iter()
            .map(error)
            .max_by_key(|it| it.0);
        let (distance, args, got, expected) = worst.unwrap();
        println!("{name}: {distance}");
        if distance > if EXACT.iter().any(is) { 0 } else { 4 } {
            failures.push(format!(
                "{name}{args:?} = {got:e}, not {expected:e}: {distance} ULP"
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_short_body_gives_the_same_bits_below_its_limit() {
    for routine in Routine::all() {
        let Some(limit) = routine.limit() else {
            continue;
        };
        let [whole, short] = [Domain::Whole, Domain::Ordinary].map(|it| Code::compile(routine, it));
        for args in arguments(routine)
            .into_iter()
            .filter(|it| it[0].abs() < limit * 0.999)
        {
            assert_eq!(
                whole.distance(whole.call(args), short.call(args)),
                0,
                "{args:?}"
            );
        }
    }
}

#[test]
fn results_that_a_float_can_hold_are_exact() {
    for suffix in ["", "f"] {
        let [pow, cbrt, exp2, log2, log10] = ["pow", "cbrt", "exp2", "log2", "log10"]
            .map(|it| Code::named(&format!("{it}{suffix}")));
        for n in 1..=100 {
            let x = f64::from(n);
            assert_eq!(pow.call([x, 2.0, 0.0]), x * x);
            assert_eq!(pow.call([-x, 3.0, 0.0]), -x * x * x);
            assert_eq!(pow.call([x * x, 0.5, 0.0]), x);
            assert_eq!(cbrt.call([x * x * x; 3]), x);
            assert_eq!(exp2.call([-x; 3]), 2f64.powi(-n));
            assert_eq!(log2.call([2f64.powi(n); 3]), x);
            assert_eq!(log10.call([10f64.powi(n % 11); 3]), x % 11.0);
        }
    }
}

/// glibc is 8 units off here.
#[test]
fn the_double_that_is_closest_to_a_multiple_of_half_pi_is_reduced_accurately() {
    let (cos, closest) = (Code::named("cos"), 6381956970095103.0 * 2f64.powi(797));
    assert!(cos.distance(cos.call([closest; 3]), -4.687165924254628e-19) <= 1);
}

#[test]
fn fma_rounds_once() {
    for routine in ["fma", "fmaf"].map(|name| Routine::named(name).unwrap()) {
        let (ours, theirs) = (
            Code::compile(routine, Domain::Whole),
            Code::of_libm(routine),
        );
        let least = if ours.is_single { 1e-30 } else { 1e-290 };
        for args in arguments(routine) {
            let expected = theirs.call(args);
            if expected.abs() > least {
                assert_eq!(ours.call(args), expected, "{args:?}");
            }
        }
    }
}
