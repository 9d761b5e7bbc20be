//! The pipeline for one source file: preprocess, parse, lower, and write the object.

mod assembly;
mod device;
mod disassembly;
mod listing;

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use cranelift_module::Module;
use forklift_codegen::object::{self, Finished, ObjectFile, Settings};
use forklift_codegen::optimise::Remark;
use jobserver::{Client, FromEnvErrorKind};

use super::invocation::{Goal, Invocation, Language};
use super::offload::{container, vulkan};
use super::{Error, Result, depfile, output, write_error_stream};
use crate::debug::{self, Records};
use crate::diagnostic::{Diagnostic, Diagnostics, Level, Renderer, WarningPragmas};
use crate::lower;
use crate::mistakes;
use crate::parse;
use crate::preprocess::print::Printer;
use crate::preprocess::{self, MacroListing, Purpose, precompiled, read_source};
use crate::source::{Loc, Sources};
use crate::symbol::Interner;
use crate::token::Token;

/// What all the sources of one command line share.
pub struct Compiler<'a> {
    invocation: &'a Invocation,
    jobserver: Option<Client>,
    threads: Option<NonZeroUsize>,
}

/// The state of one source's translation.
struct Translation<'a> {
    compiler: &'a Compiler<'a>,
    goal: Goal,
    names: Interner,
    sources: Sources,
    diagnostics: Diagnostics,
    warning_pragmas: WarningPragmas,
    /// Whether an error has been shown, or a warning that counts as one.
    has_failed: bool,
}

impl<'a> Compiler<'a> {
    pub fn new(invocation: &'a Invocation) -> Self {
        // SAFETY: the descriptors that make names are checked to be pipes, and forkcc has opened
        // none that could be mistaken for them.
        let (jobserver, threads) = match unsafe { Client::from_env_ext(true) }.client {
            Ok(client) => (Some(client), None),
            Err(error) => match error.kind() {
                FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver => (None, None),
                // make runs jobs in parallel, and has not let this one ask for more.
                _ => (None, Some(NonZeroUsize::MIN)),
            },
        };
        Self {
            invocation,
            jobserver,
            threads: invocation.threads.or(threads),
        }
    }

    /// Takes C as far as the goal says, short of linking. Returns the result, if the goal has one.
    pub fn translate(&self, source: &Path, language: Language) -> Result<Option<Vec<u8>>> {
        // Standard input can be read only once.
        if language == Language::C
            && !output::is_standard_stream(source)
            && let Some(path) = self.invocation.saved_temporary(source, "i")
        {
            let mut translation = Translation::new(self, Goal::Preprocessed);
            let preprocessed = translation.preprocess(source, language)?;
            output::write(&path, &translation.print(&preprocessed))?;
        }
        Translation::new(self, self.invocation.goal).run(source, language)
    }

    fn new_object(&self, input: lower::Input) -> Result<ObjectFile> {
        let object = ObjectFile::new(input.sources.main_file(), self.settings());
        Ok(object.map_err(|error| error.to_string())?)
    }

    fn settings(&self) -> Settings {
        let options = &self.invocation.options;
        let mut settings = Settings::new(options.triple.clone());
        settings.cpu = options.cpu.clone();
        settings.features = options.cpu_features.clone();
        settings.optimise = (options.opt_level > 0).then_some(options.passes);
        settings.dump_after = options.dump_after;
        settings.favour_size = options.optimise_size;
        settings.leaf_frames = options.leaf_frames;
        settings.verify = options.verify;
        settings.threads = self.threads;
        settings.jobserver = self.jobserver.clone();
        settings.debug = options.debug;
        settings.listing = self.invocation.goal == Goal::Clif;
        settings.function_sections = options.function_sections;
        settings.data_sections = options.data_sections;
        settings
    }
}

impl<'a> Translation<'a> {
    fn new(compiler: &'a Compiler<'a>, goal: Goal) -> Self {
        Self {
            compiler,
            goal,
            names: Interner::default(),
            sources: Sources::default(),
            diagnostics: Diagnostics::default(),
            warning_pragmas: WarningPragmas::default(),
            has_failed: false,
        }
    }

    /// The contents of the result, if the goal has one.
    fn run(&mut self, source: &Path, language: Language) -> Result<Option<Vec<u8>>> {
        let invocation = self.compiler.invocation;
        let mut preprocessed = self.preprocess(source, language)?;
        self.warning_pragmas = std::mem::take(&mut preprocessed.warning_pragmas);
        let contents = match invocation.goal {
            Goal::Preprocessed => Some(self.print(&preprocessed)),
            Goal::Dependencies => None,
            _ if preprocessed.is_truncated => None,
            Goal::Object if language == Language::Header => Some(
                precompiled::contents(source)
                    .map_err(|cause| Error::file("precompile", source, cause))?,
            ),
            _ => self.compile(source, std::mem::take(&mut preprocessed.tokens))?,
        };
        self.show_diagnostics()?;
        if invocation.depfile.is_wanted {
            depfile::write(invocation, source, &preprocessed.dependencies)?;
        }
        Ok(contents)
    }

    fn print(&self, preprocessed: &preprocess::Output) -> Vec<u8> {
        let invocation = self.compiler.invocation;
        let has_markers =
            !invocation.omit_line_markers && invocation.macro_listing != MacroListing::Only;
        let dialect = invocation.options.dialect;
        Printer::new(&self.names, &self.sources, dialect, has_markers).print(preprocessed)
    }

    fn preprocess(&mut self, source: &Path, language: Language) -> Result<preprocess::Output> {
        let invocation = self.compiler.invocation;
        let (path, text) = if output::is_standard_stream(source) {
            (
                Path::new("<stdin>"),
                read_source(std::io::stdin().lock(), 0),
            )
        } else {
            let read = |file: File| read_source(&file, file.metadata()?.len());
            (source, File::open(source).and_then(read))
        };
        let input = preprocess::Input {
            path,
            text: text.map_err(|cause| Error::file("read", path, cause))?,
            is_preprocessed: language == Language::PreprocessedC,
        };
        let purpose = match self.goal {
            Goal::Dependencies | Goal::Preprocessed => Purpose::Print(invocation.macro_listing),
            _ => Purpose::Compile,
        };
        Ok(preprocess::preprocess(
            input,
            purpose,
            &invocation.options,
            &mut self.names,
            &mut self.sources,
            &mut self.diagnostics,
        ))
    }

    fn compile(&mut self, source: &Path, tokens: Vec<Token>) -> Result<Option<Vec<u8>>> {
        let invocation = self.compiler.invocation;
        let options = &invocation.options;
        let (names, sources) = (&mut self.names, &self.sources);
        let mut unit = parse::parse(
            tokens,
            names,
            sources,
            options,
            options.target(),
            &mut self.diagnostics,
        );
        let is_wanted = |name| invocation.warnings.may_show(name, &self.warning_pragmas);
        if !self.diagnostics.has_errors() && mistakes::NAMES.into_iter().any(is_wanted) {
            mistakes::check(&unit, &self.names, sources, &mut self.diagnostics);
        }
        self.show_diagnostics()?;
        if invocation.goal == Goal::Check {
            return Ok(None);
        }

        unit.keep_symbols_of_assembly(&self.names);
        let input = lower::Input {
            unit: &unit,
            names: &self.names,
            sources: &self.sources,
            options,
        };
        let (compiler, diagnostics) = (self.compiler, &mut self.diagnostics);
        let mut object = compiler.new_object(input)?;
        let (records, regions) = lower::lower(input, &mut object, diagnostics);
        let mut device = None;
        if options.offload_target.is_some() && !diagnostics.has_errors() {
            device = device::compile(compiler, input, &regions, diagnostics)?;
        }
        if self.goal == Goal::Spirv {
            let first = invocation.output_for(source, Language::C);
            let write = |it: device::DeviceCode| vulkan::write_modules(&first, it.modules);
            return device.map(write).transpose();
        }
        if let Some(record) = device.as_ref().and_then(|it| it.record.as_ref()) {
            object.add_metadata(container::SECTION, container::pack(record));
        }
        let Some(host) = finish(object, input, &records, diagnostics) else {
            return Ok(None);
        };
        write_error_stream(&host.dump);
        if options.opt_info {
            self.report_remarks(&host.remarks);
        }
        match (self.goal, device) {
            (Goal::Clif, Some(device)) => {
                let both = format!("{}\n; For the device:\n\n{}", host.listing, device.listing);
                Ok(Some(both.into_bytes()))
            }
            (Goal::Clif, None) => Ok(Some(host.listing.into_bytes())),
            _ => assembly::result(
                source,
                host.bytes,
                &unit.assembly,
                invocation,
                &mut self.diagnostics,
            ),
        }
    }

    /// Reports what became of each loop, in the order of the source, once for all its copies.
    fn report_remarks(&mut self, remarks: &[Remark]) {
        let is_located = |remark: &&Remark| !remark.location.is_default();
        let describe = |remark: &Remark| {
            let label = if remark.applied {
                "optimized"
            } else {
                "missed"
            };
            let loc = self
                .sources
                .file_loc(Loc::from_bits(remark.location.bits()));
            (loc.bits(), format!("{label}: {remark}"))
        };
        let mut lines: Vec<_> = remarks.iter().filter(is_located).map(describe).collect();
        lines.sort();
        lines.dedup();
        for (loc, message) in lines {
            self.diagnostics
                .push(Diagnostic::remark(Loc::from_bits(loc), message));
        }
    }

    /// Shows what has been found since the last call, and fails if any of it is an error.
    fn show_diagnostics(&mut self) -> Result {
        let invocation = self.compiler.invocation;
        let renderer = Renderer {
            sources: &self.sources,
            interner: &self.names,
            style: invocation.style(),
        };
        let warnings = &invocation.warnings;
        let level_of = |found: &_| warnings.level(found, &self.warning_pragmas, &self.sources);
        let mut found = self.diagnostics.take();
        found.retain(|diagnostic| level_of(diagnostic) != Level::Ignored);
        // Each phase has gone through the whole unit before the next.
        found.sort_by_cached_key(|diagnostic| self.sources.reading_order(diagnostic.loc));
        for diagnostic in &found {
            let level = level_of(diagnostic);
            self.has_failed |= level == Level::Error;
            write_error_stream(&renderer.render(diagnostic, level));
        }
        if self.diagnostics.is_full() {
            return Err(format!("stopped after {} errors", Diagnostics::MAX_ERRORS).into());
        }
        match self.has_failed {
            true => Err(Error::Reported),
            false => Ok(()),
        }
    }
}

/// Compiles the functions of a lowered unit and writes its object, unless there are errors.
fn finish(
    object: ObjectFile,
    input: lower::Input,
    records: &Records,
    diagnostics: &mut Diagnostics,
) -> Option<Finished> {
    if diagnostics.has_errors() {
        return None;
    }
    let written = write_object(object, input, records);
    written
        .map_err(|error| diagnostics.push(locate(&error, records)))
        .ok()
}

fn write_object(
    object: ObjectFile,
    input: lower::Input,
    records: &Records,
) -> std::result::Result<Finished, object::Error> {
    if !input.options.debug {
        return object.finish(None);
    }
    let directory = std::env::current_dir().unwrap_or_default();
    let lower::Input {
        unit,
        names,
        sources,
        options,
    } = input;
    let mut described = debug::describe(
        unit,
        names,
        sources,
        &directory,
        object.declarations(),
        records,
    );
    if !options.debug_prefix_map.0.is_empty() {
        described.map_paths(|path| {
            PathBuf::from(options.debug_prefix_map.apply(&path.to_string_lossy()))
        });
    }
    object.finish(Some(&described))
}

/// The diagnostic for an error of the back end, at the function that caused it.
fn locate(error: &object::Error, records: &Records) -> Diagnostic {
    let record = records
        .functions
        .iter()
        .find(|record| Some(record.id) == error.function());
    Diagnostic::error(
        record.map_or(Loc::NONE, |record| record.loc),
        error.to_string(),
    )
}
