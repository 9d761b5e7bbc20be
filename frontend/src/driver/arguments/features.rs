//! The `-f` options.

use forklift_codegen::optimise::Pass;

use super::{Parser, refused, unknown};
use crate::diagnostic::Style;
use crate::driver::Result;
use crate::options::{Pic, StackProtector, TLS_MODELS, Visibility, tls_model};
use crate::rules::{RuleChanges, Rules};

pub const NO_PROBES: &str = "forkcc does not add such checks or counters";

/// Options that ask for or against an optimisation, a style of message, or something that holds
/// anyway. Either form is accepted, with any value. A final `-` stands for any ending.
const HARMLESS: &str = "\
    aggressive-loop-optimizations align- allocation-dce allow-store-data-races analyzer analyzer- \
    ansi-escape-codes argument- asynchronous-unwind-tables auto-inc-dec bit-tests bounds-check \
    branch- caller-saves caret-diagnostics code-hoisting combine-stack-adjustments compare-elim \
    conserve-stack cprop-registers crossjumping cse- cx-fortran-rules dce debug-types-section \
    defer-pop delayed-branch delete-null-pointer-checks devirtualize devirtualize- diagnostics- \
    dollars-in-identifiers dse dwarf2-cfi-asm early-inlining eliminate-unused- error-limit \
    excess-precision expensive-optimizations fat-lto-objects float-store \
    force-addr forward-propagate function-cse gcse gcse- gnu-unique graphite graphite- \
    guess-branch-probability hoist-adjacent-loads ident if-conversion if-conversion2 \
    indirect-inlining inline- ipa- ira- isolate- ivopts jump-tables keep- large-source-files \
    lifetime-dse limit-function-alignment live-range-shrinkage loop- lra-remat lto lto- \
    macro-backtrace-limit max-errors merge- message-length modulo-sched modulo-sched- move-loop- \
    omit-frame-pointer optimize- partial-inlining pch- peel-loops peephole peephole2 permissive \
    plt predictive-commoning prefetch-loop-arrays printf-return-value random-seed \
    record-gcc-switches ree reg-struct-return regmove rename-registers reorder- rerun- rtti \
    sched- sched2- schedule- section-anchors sel-sched- selective-scheduling \
    selective-scheduling2 semantic-interposition show-column shrink-wrap shrink-wrap- \
    simd-cost-model slp-vectorize split-ivs-in-unroller split-loops split-paths split-wide-types \
    ssa- stack-reuse stack-usage standalone-debug stdarg-opt store-merging strength-reduce \
    strict-enums strict-flex-arrays strict-volatile-bitfields thread-jumps threadsafe-statics \
    time-report toplevel-reorder tracer track-macro-expansion tree- unit-at-a-time \
    unroll-all-loops unsafe-loop-optimizations unswitch-loops unwind-tables use-linker-plugin \
    var-tracking var-tracking- variable-expansion-in-unroller vect-cost-model verbose-asm \
    version-loops-for-strides visibility-inlines-hidden vpt web whole-program working-directory \
    zero-initialized-in-bss";

/// The forms of those options that promise something which forkcc does not deliver.
const UNHEEDED: &str = "\
    analyzer diagnostics-format=json diagnostics-format=sarif diagnostics-format=sarif- \
    keep-inline-functions keep-static-consts keep-static-functions no-jump-tables \
    no-toplevel-reorder no-zero-initialized-in-bss record-gcc-switches semantic-interposition \
    stack-reuse=named_vars stack-reuse=none stack-usage strict-volatile-bitfields time-report";

/// Options that add checks for hardening. A correct program does the same without them.
const HARDENING: &str = "\
    cf-protection harden- stack-check zero-call-used-regs";

const INSTRUMENTING: &str = "\
    coverage-mapping instrument-functions profile profile- sanitize- test-coverage trapv \
    trivial-auto-var-init";

/// Options that change the language or the ABI. Their `-fno-` forms ask for what forkcc does.
const MEANINGFUL: &str = "\
    blocks call-saved- call-used- directives-only exec-charset fixed- gnu-tm input-charset \
    leading-underscore ms-extensions non-call-exceptions pack-struct pcc-struct-return \
    plan9-extensions short-enums short-wchar signaling-nans single-precision-constant \
    split-stack sso-struct unsigned-bitfields wide-exec-charset";

/// Whether a list like the above holds `name`.
pub fn is_listed(name: &str, list: &str) -> bool {
    let matches = |entry: &str| name == entry || (entry.ends_with('-') && name.starts_with(entry));
    list.split(' ').any(matches)
}

/// Whether an option, given without its `-f`, can be ignored in an `optimize` attribute.
pub fn is_tuning_option(option: &str) -> bool {
    let name = option.split('=').next().unwrap_or(option);
    let is_tuning = |name| is_listed(name, HARMLESS) || is_listed(name, "inline unroll-loops");
    match name.strip_prefix("no-") {
        _ if is_listed(option, UNHEEDED) => false,
        Some(name) => is_tuning(name) || is_listed(name, HARDENING),
        None => is_tuning(name),
    }
}

impl Parser<'_> {
    pub(super) fn feature(&mut self, option: &str) -> Result {
        if let Some(changes) = RuleChanges::of_option(&option[2..]) {
            self.rule_changes = self.rule_changes.then(changes);
            return Ok(());
        }
        if is_listed(&option[2..], UNHEEDED) {
            self.invocation
                .remarks
                .push(format!("'{option}' has no effect"));
            return Ok(());
        }
        let (name, value) = option[2..].split_once('=').unwrap_or((&option[2..], ""));
        let (name, is_on) = name
            .strip_prefix("no-")
            .map_or((name, true), |name| (name, false));
        if (value.is_empty() && self.feature_switch(name, is_on))
            || self.feature_with_value(option, name, is_on, value)?
            || is_listed(name, HARMLESS)
        {
            return Ok(());
        }
        let is_wanted = is_on && value != "none";
        if is_listed(name, HARDENING) {
            let warning = || format!("'{option}' has no effect: {NO_PROBES}");
            self.invocation.remarks.extend(is_wanted.then(warning));
            return Ok(());
        }
        let reason = match (is_listed(name, INSTRUMENTING), is_listed(name, MEANINGFUL)) {
            (true, _) => NO_PROBES,
            (_, true) => "it would change what programs mean",
            _ => return Err(unknown(option)),
        };
        match is_wanted {
            true => Err(refused(option, reason)),
            false => Ok(()),
        }
    }

    /// Applies `-fNAME` or `-fno-NAME`; false if nothing heeds it.
    fn feature_switch(&mut self, name: &str, is_on: bool) -> bool {
        let options = &mut self.invocation.options;
        match name {
            "openmp" => options.openmp = is_on,
            "openmp-simd" => options.openmp_simd = is_on,
            "openmp-runtime-calls" => options.openmp_runtime_calls = is_on,
            "openacc" => options.openacc = is_on,
            "PIC" | "pic" if is_on => options.pic = Pic::Library,
            "PIE" | "pie" if !is_on => {}
            "PIC" | "pic" | "PIE" | "pie" => options.pic = Pic::Executable,
            "exceptions" => options.exceptions = is_on,
            _ if is_listed(name, "stack-protector stack-protector-") && !is_on => {
                options.stack_protector = StackProtector::None;
            }
            "stack-protector" => options.stack_protector = StackProtector::Plain,
            "stack-protector-strong" => options.stack_protector = StackProtector::Strong,
            "stack-protector-all" => options.stack_protector = StackProtector::All,
            "stack-protector-explicit" => options.stack_protector = StackProtector::Explicit,
            // Every large frame is probed, and storage of run-time size is not on the stack.
            "stack-clash-protection" => {}
            // Every function that calls another has a frame pointer anyway.
            "omit-frame-pointer" => options.leaf_frames = !is_on,
            "common" => options.common = is_on,
            "function-sections" => options.function_sections = is_on,
            "data-sections" => options.data_sections = is_on,
            "builtin" => options.builtins = is_on,
            _ if name.starts_with("builtin-") => options.builtins &= is_on,
            "freestanding" => (options.freestanding, options.builtins) = (is_on, !is_on),
            "hosted" => (options.freestanding, options.builtins) = (!is_on, is_on),
            "signed-char" => options.signed_char = Some(is_on),
            "unsigned-char" => options.signed_char = Some(!is_on),
            "signed-bitfields" | "asm" if is_on => {}
            "gnu89-inline" => self.gnu89_inline = Some(is_on),
            "inline" | "inline-functions" => options.passes.set(Pass::Inline, is_on),
            "unroll-loops" => options.passes.set(Pass::Unroll, is_on),
            "vectorize" | "tree-vectorize" | "tree-loop-vectorize" => {
                options.passes.set(Pass::Vectorise, is_on);
            }
            _ if is_listed(name, "opt-info opt-info-") => options.opt_info = is_on,
            "verify-ir" => options.verify = is_on,
            "diagnostics-color" | "color-diagnostics" => {
                self.invocation.colour = Some(if is_on { Style::Coloured } else { Style::Plain });
            }
            _ => return false,
        }
        true
    }

    fn sanitisers(&mut self, option: &str, is_on: bool, names: &str) -> Result {
        for name in names.split(',') {
            let rule = Rules::of_sanitiser(name);
            if is_on && rule.is_none() {
                return Err(refused(option, "the sanitisers are thread and address"));
            }
            let change = RuleChanges::turn(rule.unwrap_or(Rules::empty()), is_on);
            self.rule_changes = self.rule_changes.then(change);
        }
        Ok(())
    }

    /// Applies `-fNAME=VALUE`; false if nothing heeds it.
    fn feature_with_value(
        &mut self,
        option: &str,
        name: &str,
        is_on: bool,
        value: &str,
    ) -> Result<bool> {
        let invocation = &mut *self.invocation;
        let options = &mut invocation.options;
        let invalid = |choices: &str| refused(option, &format!("the value must be {choices}"));
        let pass_named = |name: &str| {
            let names = Pass::ALL.iter().map(|pass| pass.name());
            (name.parse::<Pass>()).map_err(|_| invalid(&names.collect::<Vec<_>>().join(" or ")))
        };
        match name {
            "pass" => {
                for name in value.split(',') {
                    options.passes.set(pass_named(name)?, is_on);
                }
            }
            "sanitize" => self.sanitisers(option, is_on, value)?,
            _ if !is_on => return Ok(false),
            "dump-after" => options.dump_after = Some(pass_named(value)?),
            "openmp" if value == "libomp" || value == "libiomp5" => options.openmp = true,
            "openmp" => return Err(invalid("libomp")),
            "openmp-targets" => self.offload_target = Some(value.to_owned()),
            "openmp-version" => {
                options.openmp_version = match value {
                    "30" => 200805,
                    "31" => 201107,
                    "40" => 201307,
                    "45" => 201511,
                    "50" => 201811,
                    "51" => 202011,
                    "52" => 202111,
                    "60" => 202411,
                    _ => return Err(invalid("30, 31, 40, 45, 50, 51, 52 or 60")),
                };
            }
            "visibility" => {
                options.visibility = match value {
                    "default" => Visibility::Default,
                    "protected" => Visibility::Protected,
                    "hidden" => Visibility::Hidden,
                    "internal" => Visibility::Internal,
                    _ => return Err(invalid("default, protected, hidden or internal")),
                };
            }
            "tls-model" => {
                options.tls_model = tls_model(value).ok_or_else(|| invalid(TLS_MODELS))?
            }
            "diagnostics-color" => {
                invocation.colour = match value {
                    "always" => Some(Style::Coloured),
                    "never" => Some(Style::Plain),
                    "auto" => None,
                    _ => return Err(invalid("always, never or auto")),
                };
            }
            "file-prefix-map" | "macro-prefix-map" | "debug-prefix-map" => {
                let (old, new) = value.rsplit_once('=').ok_or_else(|| invalid("OLD=NEW"))?;
                let rule = (old.to_owned(), new.to_owned());
                if name != "debug-prefix-map" {
                    options.preprocessor.prefix_map.0.push(rule.clone());
                }
                if name != "macro-prefix-map" {
                    options.debug_prefix_map.0.push(rule);
                }
            }
            "compile-threads" => {
                invocation.threads = Some(value.parse().map_err(|_| invalid("a positive number"))?);
            }
            "offload" if value == "disable" => self.offload_target = None,
            "use-ld" => invocation.link_options.push(option.into()),
            "input-charset" | "exec-charset" if value.eq_ignore_ascii_case("UTF-8") => {}
            _ => return Ok(false),
        }
        Ok(true)
    }
}
