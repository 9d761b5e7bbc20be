//! The extensions of x86-64, under gcc's names, and the processors that have them.

/// A set of extensions, closed under implication. SSE2 is part of the baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extensions(u64);

struct Extension {
    name: &'static str,
    implies: &'static str,
    /// Empty if the intrinsics are missing.
    macro_name: &'static str,
    /// Empty if Cranelift has no use for it.
    cranelift: &'static str,
}

const fn row(
    name: &'static str,
    implies: &'static str,
    macro_name: &'static str,
    cranelift: &'static str,
) -> Extension {
    Extension {
        name,
        implies,
        macro_name,
        cranelift,
    }
}

const EXTENSIONS: &[Extension] = &[
    row("sse3", "", "__SSE3__", "sse3"),
    row("ssse3", "sse3", "__SSSE3__", "ssse3"),
    row("sse4.1", "ssse3", "__SSE4_1__", "sse41"),
    row("sse4.2", "sse4.1 popcnt crc32", "__SSE4_2__", "sse42"),
    row("avx", "sse4.2", "__AVX__", "avx"),
    row("avx2", "avx", "__AVX2__", "avx2"),
    row("fma", "avx", "__FMA__", "fma"),
    row("f16c", "avx", "__F16C__", ""),
    row("popcnt", "", "__POPCNT__", "popcnt"),
    row("crc32", "", "__CRC32__", ""),
    row("lzcnt", "", "__LZCNT__", "lzcnt"),
    row("bmi", "", "__BMI__", "bmi1"),
    row("bmi2", "", "__BMI2__", "bmi2"),
    row("adx", "", "__ADX__", ""),
    row("aes", "", "__AES__", ""),
    row("pclmul", "", "__PCLMUL__", ""),
    row("sha", "", "__SHA__", ""),
    row("rdrnd", "", "__RDRND__", ""),
    row("rdseed", "", "__RDSEED__", ""),
    row("cx16", "", "", "cmpxchg16b"),
    row("abm", "lzcnt popcnt", "", ""),
    row("sse4a", "sse3", "", ""),
    row("fma4", "avx", "", ""),
    row("xop", "fma4", "", ""),
    row("avxvnni", "avx2", "", ""),
    row("avx512f", "avx2", "", "avx512f"),
    row("avx512vl", "avx512f", "", "avx512vl"),
    row("avx512dq", "avx512f", "", "avx512dq"),
    row("avx512vbmi", "avx512f", "", "avx512vbmi"),
    row("avx512bitalg", "avx512f", "", "avx512bitalg"),
    row("avx512bf16", "avx512f", "", ""),
    row("avx512bw", "avx512f", "", ""),
    row("avx512cd", "avx512f", "", ""),
    row("avx512fp16", "avx512f", "", ""),
    row("avx512ifma", "avx512f", "", ""),
    row("avx512vbmi2", "avx512f", "", ""),
    row("avx512vnni", "avx512f", "", ""),
    row("avx512vpopcntdq", "avx512f", "", ""),
    row(NARROW, "", "", ""),
];

/// No extension, but a function's wish to do without AVX2, even behind a test of the processor.
const NARROW: &str = "prefer-vector-width=128";

/// Those that every processor has.
const BASELINE: [&str; 3] = ["mmx", "sse", "sse2"];

/// Those that imply nothing, and whose instructions are never used.
const UNUSED: &str = "\
    amx-bf16 amx-int8 amx-tile clflushopt clwb fsgsbase fxsr gfni movbe prfchw rtm sahf tbm vaes \
    vpclmulqdq xsave xsavec xsaveopt xsaves";

/// Processors, and what they have: extensions, or all that an earlier processor has.
const PROCESSORS: &[(&str, &str)] = &[
    ("x86-64 generic k8 opteron athlon64 athlon-fx", ""),
    ("x86-64-v2 nehalem corei7", "sse4.2 cx16"),
    (
        "x86-64-v3 x86-64-v4",
        "x86-64-v2 avx2 fma f16c bmi bmi2 lzcnt",
    ),
    ("nocona k8-sse3 opteron-sse3 athlon64-sse3", "sse3"),
    ("core2 bonnell atom", "ssse3 cx16"),
    ("penryn", "sse4.1 cx16"),
    ("westmere silvermont slm", "nehalem pclmul"),
    (
        "goldmont goldmont-plus tremont",
        "westmere aes sha rdrnd rdseed",
    ),
    ("sandybridge corei7-avx", "westmere avx"),
    ("ivybridge core-avx-i", "sandybridge f16c rdrnd"),
    ("haswell core-avx2", "ivybridge x86-64-v3"),
    ("broadwell knl knm", "haswell adx rdseed"),
    (
        "skylake skylake-avx512 cascadelake cooperlake",
        "broadwell aes",
    ),
    (
        "cannonlake icelake-client icelake-server tigerlake rocketlake",
        "skylake sha",
    ),
    ("sapphirerapids emeraldrapids graniterapids", "cannonlake"),
    ("alderlake raptorlake meteorlake arrowlake", "cannonlake"),
    ("amdfam10 barcelona", "sse3 abm cx16"),
    ("btver1", "amdfam10 ssse3"),
    ("bdver1", "amdfam10 avx aes pclmul"),
    ("btver2", "bdver1 f16c bmi"),
    ("bdver2 bdver3", "btver2 fma"),
    ("bdver4", "bdver2 avx2 bmi2 rdrnd"),
    (
        "znver1 znver2 znver3 znver4 znver5",
        "bdver4 adx rdseed sha",
    ),
];

impl Extensions {
    /// The extension of that name, with all that it implies.
    pub fn named(name: &str) -> Option<Self> {
        let name = if name == "sse4" { "sse4.2" } else { name };
        match EXTENSIONS.iter().position(|it| it.name == name) {
            Some(index) => Some(Self(1 << index) | Self::listed(EXTENSIONS[index].implies)),
            None => (BASELINE.contains(&name) || has_word(UNUSED, name)).then(Self::default),
        }
    }

    /// Those of a processor, by its name in `-march=`.
    pub fn of_processor(name: &str) -> Option<Self> {
        if name == "native" {
            return Some(Self::of_host());
        }
        let processor = PROCESSORS.iter().find(|it| has_word(it.0, name))?;
        Some(Self::listed(processor.1))
    }

    fn listed(names: &str) -> Self {
        let each = |name| Self::named(name).or_else(|| Self::of_processor(name));
        names
            .split(' ')
            .filter_map(each)
            .fold(Self::default(), |all, it| all | it)
    }

    #[cfg(target_arch = "x86_64")]
    fn of_host() -> Self {
        macro_rules! detect {
            ($($rust:tt $(as $gcc:literal)?),*) => {
                [$((is_x86_feature_detected!($rust), [$($gcc,)? $rust][0])),*]
            };
        }
        let detected = detect!(
            "sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2", "fma", "f16c", "popcnt", "lzcnt",
            "bmi1" as "bmi", "bmi2", "adx", "aes", "pclmulqdq" as "pclmul", "sha",
            "rdrand" as "rdrnd", "rdseed", "cmpxchg16b" as "cx16"
        );
        let present = detected.into_iter().filter(|it| it.0);
        present.fold(Self::default(), |all, it| all | Self::listed(it.1))
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn of_host() -> Self {
        Self::default()
    }

    pub fn has(self, name: &str) -> bool {
        BASELINE.contains(&name) || self.members().any(|it| it.name == name)
    }

    /// Applies `NAME`, or `no-NAME`, which also takes away all that implies it. `None` if there is
    /// no such extension, or if the baseline has it.
    #[must_use]
    pub fn with_option(self, option: &str) -> Option<Self> {
        let name = match option.strip_prefix("no-") {
            None => return Some(self | Self::named(option)?),
            Some("sse" | "sse2") => return None,
            Some("sse4") => "sse4.1",
            Some(name) => name,
        };
        Self::named(name)?;
        let others = self.members().map(|it| Self::listed(it.name));
        let is_kept = |it: &Self| !it.members().any(|it| it.name == name);
        Some(
            others
                .filter(is_kept)
                .fold(Self::default(), |all, it| all | it),
        )
    }

    /// Applies one item of a `target` attribute or pragma; `None` if it is unknown.
    #[must_use]
    pub fn with_target(self, item: &str) -> Option<Self> {
        match item.split_once('=') {
            _ if item == NARROW => self.with_option(NARROW),
            Some(("arch", processor)) => Some(self | Self::of_processor(processor)?),
            Some(("tune" | "prefer-vector-width", _) | ("fpmath", "sse")) => Some(self),
            None if item == "default" => Some(self),
            _ if Self::listed("avx2").with_option(item)?.has("avx2") => self.with_option(item),
            _ => self.with_option(item)?.with_option(NARROW),
        }
    }

    /// Whether a `target` has ruled out 256-bit vectors.
    pub fn is_narrow(self) -> bool {
        self.has(NARROW)
    }

    /// The macros that announce their intrinsics.
    pub fn macros(self) -> impl Iterator<Item = &'static str> {
        self.members()
            .map(|it| it.macro_name)
            .filter(|it| !it.is_empty())
    }

    /// Cranelift's names for those that it uses and that `base` lacks.
    pub fn cranelift_features(self, base: Self) -> Vec<String> {
        let names = Self(self.0 & !base.0).members().map(|it| it.cranelift);
        names
            .filter(|it| !it.is_empty())
            .map(str::to_owned)
            .collect()
    }

    fn members(self) -> impl Iterator<Item = &'static Extension> {
        let is_member = move |(index, extension)| (self.0 >> index & 1 != 0).then_some(extension);
        EXTENSIONS.iter().enumerate().filter_map(is_member)
    }
}

impl std::ops::BitOr for Extensions {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

fn has_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}
