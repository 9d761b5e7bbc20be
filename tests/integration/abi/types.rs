//! Random C types, and the scalars in them.

use std::fmt::Write;

use fastrand::Rng;

/// What values a scalar can be given.
#[derive(Clone, Copy)]
pub enum Values {
    /// Those that this many bits hold, signed or not.
    Integer(u32),
    Pointer,
    Real,
    Complex,
}

impl Values {
    /// A constant expression that any type with these values holds exactly once it is converted.
    pub fn pick(self, rng: &mut Rng) -> String {
        let mut real = || format!("({}.0L / 7)", rng.i32(..));
        match self {
            Self::Real => real(),
            Self::Complex => format!("__builtin_complex({}, {})", real(), real()),
            Self::Pointer => format!("(void *){}UL", rng.u64(..)),
            Self::Integer(bits @ ..=64) => format!("{}UL", rng.u64(..) >> (64 - bits)),
            Self::Integer(_) => {
                let (high, low) = (rng.u64(..), rng.u64(..));
                format!("((unsigned __int128){high}UL << 64 | {low}UL)")
            }
        }
    }
}

/// A scalar in an object: what follows the object's name to reach it, and its type.
#[derive(Clone)]
pub struct Leaf {
    pub path: String,
    pub ty: &'static str,
    pub values: Values,
}

#[derive(Clone)]
pub struct Type {
    pub name: String,
    /// Of a union, only those of the member in use.
    pub leaves: Vec<Leaf>,
    /// Whether the default argument promotions change it.
    pub is_promoted: bool,
}

const INTEGERS: &[(&str, u32)] = &[
    ("_Bool", 1),
    ("char", 8),
    ("signed char", 8),
    ("short", 16),
    ("unsigned short", 16),
    ("int", 32),
    ("unsigned", 32),
    ("long", 64),
    ("unsigned long", 64),
];

const OTHER_SCALARS: &[(&str, Values)] = &[
    ("__int128", Values::Integer(128)),
    ("void *", Values::Pointer),
    ("float", Values::Real),
    ("double", Values::Real),
    ("long double", Values::Real),
    ("_Float128", Values::Real),
    ("float _Complex", Values::Complex),
    ("double _Complex", Values::Complex),
    ("long double _Complex", Values::Complex),
];

const VECTORS: &[(&str, Values, usize)] = &[
    ("float", Values::Real, 2),
    ("float", Values::Real, 4),
    ("double", Values::Real, 1),
    ("double", Values::Real, 2),
    ("double", Values::Real, 4),
    ("char", Values::Integer(8), 2),
    ("long", Values::Integer(64), 1),
    ("short", Values::Integer(16), 2),
    ("short", Values::Integer(16), 4),
    ("int", Values::Integer(32), 4),
];

/// A record with more scalars than this is not nested in another.
const MAX_NESTED_LEAVES: usize = 4;

/// The types of one program, and their definitions.
pub struct Types {
    pub definitions: String,
    pub all: Vec<Type>,
    /// How many of the first types are scalars or vectors.
    simple: usize,
}

fn scalar(ty: &'static str, values: Values) -> Type {
    let path = String::new();
    Type {
        name: ty.to_owned(),
        leaves: vec![Leaf { path, ty, values }],
        is_promoted: ty == "float" || matches!(values, Values::Integer(..32)),
    }
}

fn under<'a>(prefix: String, leaves: &'a [Leaf]) -> impl Iterator<Item = Leaf> + 'a {
    leaves.iter().map(move |leaf| Leaf {
        path: format!("{prefix}{}", leaf.path),
        ..*leaf
    })
}

impl Types {
    pub fn generate(rng: &mut Rng, records: usize) -> Self {
        let integers = INTEGERS
            .iter()
            .map(|&(ty, bits)| (ty, Values::Integer(bits)));
        let scalars = integers.chain(OTHER_SCALARS.iter().copied());
        let mut types = Self {
            definitions: String::new(),
            all: scalars.map(|(ty, values)| scalar(ty, values)).collect(),
            simple: 0,
        };
        for &(lane, values, lanes) in VECTORS {
            let attribute = format!("__attribute__((vector_size({lanes} * sizeof({lane}))))");
            let leaves = scalar(lane, values).leaves;
            let leaves = (0..lanes).flat_map(|index| under(format!("[{index}]"), &leaves));
            types.define(&format!("{lane} {attribute}"), leaves.collect());
        }
        types.simple = types.all.len();
        (0..records).for_each(|_| types.add_record(rng));
        types
    }

    /// A scalar or vector about as often as a record.
    pub fn pick(&self, rng: &mut Rng) -> &Type {
        let choices = if rng.bool() {
            self.simple
        } else {
            self.all.len()
        };
        &self.all[rng.usize(..choices)]
    }

    fn define(&mut self, specifier: &str, leaves: Vec<Leaf>) {
        let name = format!("t{}", self.all.len());
        let _ = writeln!(self.definitions, "typedef {specifier} {name};");
        self.all.push(Type {
            name,
            leaves,
            is_promoted: false,
        });
    }

    fn add_record(&mut self, rng: &mut Rng) {
        let is_union = rng.u8(..6) == 0;
        // Members that are all alike make the homogeneous aggregates of AArch64.
        let only = (rng.u8(..3) == 0).then(|| rng.usize(INTEGERS.len() + 2..self.simple));
        let (mut members, mut leaves) = (String::new(), Vec::new());
        for index in 0..rng.usize(1..=4) {
            let (member, inside) = self.member(rng, &format!("m{index}"), only);
            members += &member;
            if !is_union || leaves.is_empty() {
                leaves.extend(inside);
            }
        }
        let attribute = match rng.u8(..12) {
            0 => "__attribute__((packed))",
            1 => "__attribute__((aligned(16)))",
            2 if rng.bool() => "__attribute__((aligned(64)))",
            _ => "",
        };
        let keyword = if is_union { "union" } else { "struct" };
        self.define(&format!("{keyword} {attribute} {{ {members}}}"), leaves);
    }

    /// The declaration of a member, and its scalars.
    fn member(&self, rng: &mut Rng, name: &str, only: Option<usize>) -> (String, Vec<Leaf>) {
        let path = format!(".{name}");
        if only.is_none() && rng.u8(..4) == 0 {
            let (ty, bits) = INTEGERS[rng.usize(..INTEGERS.len())];
            let width = rng.u32(1..=bits);
            let gap = ["", "", "int : 0; ", "short : 5; "][rng.usize(..4)];
            let values = Values::Integer(width - u32::from(width > 1));
            let ty = if width == 1 { "_Bool" } else { ty };
            let leaf = Leaf { path, ty, values };
            return (format!("{ty} {name} : {width}; {gap}"), vec![leaf]);
        }
        if rng.u8(..25) == 0 {
            let hollow = [
                format!("struct {{}} {name}; "),
                format!("float {name}[0]; "),
            ];
            return (hollow[rng.usize(..2)].clone(), Vec::new());
        }
        let random = std::iter::repeat_with(|| self.pick(rng));
        let mut choices = only.map(|index| &self.all[index]).into_iter().chain(random);
        let ty = choices.find(|ty| ty.leaves.len() <= MAX_NESTED_LEAVES);
        let ty = ty.expect("the choices never end");
        if rng.u8(..5) > 0 {
            let leaves = under(path, &ty.leaves).collect();
            let attribute = match rng.u8(..20) {
                0 => " __attribute__((aligned(8)))",
                1 => " __attribute__((aligned(16)))",
                _ => "",
            };
            return (format!("{} {name}{attribute}; ", ty.name), leaves);
        }
        let length = rng.usize(1..=3);
        let leaves = (0..length).flat_map(|index| under(format!("{path}[{index}]"), &ty.leaves));
        (format!("{} {name}[{length}]; ", ty.name), leaves.collect())
    }
}
