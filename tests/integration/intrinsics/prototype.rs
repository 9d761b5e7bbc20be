//! The intrinsics that gcc's own headers have, and how each may be called.

use forklift_tests::{Result, Run, Sandbox};

/// gcc's headers, less `intrin.h`, and the extension that the intrinsics of each need.
const HEADERS: [(&str, &str); 19] = [
    ("mm", "sse2"),
    ("xmm", "sse2"),
    ("emm", "sse2"),
    ("pmm", "sse3"),
    ("tmm", "ssse3"),
    ("smm", "sse4.2"),
    ("popcnt", "popcnt"),
    ("wmm", "aes,pclmul"),
    ("avx", "avx"),
    ("avx2", "avx2"),
    ("fma", "fma"),
    ("f16c", "f16c"),
    ("bmi", "bmi"),
    ("bmi2", "bmi2"),
    ("lzcnt", "lzcnt"),
    ("sha", "sha"),
    ("adx", "adx"),
    ("ia32", "sse4.2"),
    ("prfchw", "sse2"),
];

/// Those whose results are no function of their operands. `cases/gnu/intrinsics.c` covers them.
const STATEFUL: [&str; 5] = ["_MM_", "csr", "rdtsc", "rdpmc", "eflags"];

/// Those that gcc has only as macros.
const MACROS: &str = "\
    smm __m128 _mm_ceil_ps (__m128)
    smm __m128 _mm_floor_ps (__m128)
    smm __m128d _mm_ceil_pd (__m128d)
    smm __m128d _mm_floor_pd (__m128d)
    smm __m128 _mm_ceil_ss (__m128, __m128)
    smm __m128 _mm_floor_ss (__m128, __m128)
    smm __m128d _mm_ceil_sd (__m128d, __m128d)
    smm __m128d _mm_floor_sd (__m128d, __m128d)
    smm int _mm_test_all_zeros (__m128i, __m128i)
    smm int _mm_test_all_ones (__m128i)
    smm int _mm_test_mix_ones_zeros (__m128i, __m128i)
    avx __m256 _mm256_ceil_ps (__m256)
    avx __m256 _mm256_floor_ps (__m256)
    avx __m256d _mm256_ceil_pd (__m256d)
    avx __m256d _mm256_floor_pd (__m256d)
    avx2 __m128d _mm_broadcastsd_pd (__m128d)";

pub struct Prototype {
    pub name: String,
    pub extensions: &'static str,
    pub result: String,
    /// The types, without that of an immediate.
    pub parameters: Vec<String>,
    has_immediate: bool,
}

pub fn all(sandbox: &Sandbox) -> Result<Vec<Prototype>> {
    sandbox.write("all.c", "#include <x86intrin.h>")?;
    let options = ["-O1", "-fsyntax-only", "-aux-info", "all.txt", "all.c"];
    sandbox.command("gcc").args(options).succeed()?;
    let listing = std::fs::read_to_string(sandbox.path("all.txt"))?;
    // A line reads `/* PATH/emmintrin.h:64:NF */ extern TYPE NAME (TYPE NAME, ...); ...`.
    let function = |line: &str| {
        let (path, rest) = line.split_once("intrin.h:")?;
        Prototype::parse(path.rsplit('/').next()?, rest.split_once("*/ extern ")?.1)
    };
    let of_macro = |line: &str| {
        let (header, declaration) = line.trim().split_once(' ')?;
        Prototype::parse(header, declaration)
    };
    let functions = listing.lines().filter_map(function);
    let prototypes = functions.chain(MACROS.lines().filter_map(of_macro));
    Ok(prototypes.filter(|it| !it.mentions(&STATEFUL)).collect())
}

impl Prototype {
    fn parse(header: &str, declaration: &str) -> Option<Self> {
        let (start, rest) = declaration.split_once(" (")?;
        let (result, name) = start.rsplit_once(' ')?;
        let without_name = |parameter: &str| {
            let end = parameter
                .rfind([' ', '*'])
                .map_or(parameter.len(), |at| at + 1);
            parameter[..end].trim().to_owned()
        };
        let parameters = rest
            .split_once(')')?
            .0
            .split(", ")
            .filter(|&it| it != "void");
        let mut parameters: Vec<_> = parameters.map(without_name).collect();
        let immediate = parameters.pop_if(|it| it.ends_with("const int") || it.starts_with("enum"));
        Some(Self {
            name: name.to_owned(),
            extensions: HEADERS.iter().find(|it| it.0 == header)?.1,
            result: result.to_owned(),
            parameters,
            has_immediate: immediate.is_some(),
        })
    }

    fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.name.contains(word))
    }

    /// The immediates that gcc takes, or those of them that make a difference.
    pub fn immediates(&self) -> Vec<u32> {
        let has = |words| self.mentions(words);
        let halves = if has(&["256_"]) { 2 } else { 1 };
        let count = match () {
            () if !self.has_immediate => 0,
            () if has(&["gather"]) => return vec![1, 2, 4, 8],
            () if has(&["extractf", "extracti", "insertf", "inserti"]) => 2,
            () if has(&["extract_epi8", "insert_epi8"]) => 16 * halves,
            () if has(&["extract_epi16", "insert_epi16"]) => 8 * halves,
            () if has(&["extract_epi32", "insert_epi32", "extract_ps"]) => 4 * halves,
            () if has(&["extract_epi64", "insert_epi64"]) => 2 * halves,
            () if has(&["t_pi16", "pextrw", "pinsrw", "rnds4", "prefetch"]) => 4,
            () if has(&["blend_pd", "permute_pd", "shuffle_pd"]) => 4_u32.pow(halves),
            () if has(&["blend_ps", "blend_epi32"]) => 16_u32.pow(halves),
            () if has(&["round"]) => 16,
            () if has(&["cmp_", "alignr"]) => 32,
            () if has(&["slli_", "srli_"]) => 18,
            () => 256,
        };
        (0..count).collect()
    }

    /// Its `enum Rule` in `driver.c`.
    pub fn rule(&self) -> &'static str {
        let has = |words| self.mentions(words);
        // Which NaN these give depends on the order of their operands, which a compiler may swap.
        let computes = has(&["add", "sub", "mul", "dp_", "round"]);
        match self.result.as_str() {
            "__m128" | "__m256" if computes => "FLOAT_NANS",
            "__m128d" | "__m256d" if computes => "DOUBLE_NANS",
            // gcc 12 takes a NaN for equal, against Intel's guide.
            _ if has(&["comi"]) => "ORDERED",
            _ if has(&["__bsf", "__bsr"]) => "NONZERO",
            _ if has(&["i32gather"]) => "INDICES_32",
            _ if has(&["i64gather"]) => "INDICES_64",
            _ if has(&["castps128", "castpd128", "castsi128_si256"]) => "LOW_HALF",
            _ if has(&["undefined"]) => "ANY",
            _ => "EXACT",
        }
    }
}
