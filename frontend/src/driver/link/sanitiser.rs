//! Linking the runtimes of `-fsanitize=`: gcc's libtsan or libasan, and Archer for libomp.

use std::ffi::OsString;
use std::path::Path;

use forklift_codegen::sanitise::Check;

use super::{Library, Linker, cc};
use crate::driver::Result;

impl Linker<'_> {
    /// The option that has `cc` link the sanitiser, if there is one.
    pub(super) fn sanitiser_option(&self) -> Result<Option<OsString>> {
        let Some(check) = self.invocation.options.rules.check() else {
            return Ok(None);
        };
        let (option, library) = match check {
            Check::Races => ("-fsanitize=thread", "libtsan"),
            _ => ("-fsanitize=address", "libasan"),
        };
        if self.is_static() {
            return Err(format!("'{option}' cannot be linked with -static").into());
        }
        // gcc prints the name unchanged if it finds no such file.
        let file = format!("{library}.so");
        let mut query = cc(self.invocation)?;
        let found = query.arg(format!("-print-file-name={file}")).output();
        if found.is_ok_and(|found| found.stdout.trim_ascii() == file.as_bytes()) {
            return Err(format!(
                "cannot find {file}, which '{option}' needs: install the package libgcc-N-dev \
                 for your gcc N, or {library}"
            )
            .into());
        }
        Ok(Some(option.into()))
    }

    /// The arguments that link `libomp`, and Archer too if races are looked for.
    pub(super) fn libomp_arguments(&self, mut libomp: Library) -> Result<Vec<OsString>> {
        if self.invocation.options.rules.check() != Some(Check::Races) {
            return self.library_arguments(&libomp);
        }
        let find_in =
            |directory: &Path| Some(directory.join("libarcher.so")).filter(|it| it.is_file());
        let archer = self.find_library(find_in).ok_or_else(|| {
            "cannot find Archer, libarcher.so, which '-fsanitize=thread' needs to understand \
             OpenMP: install the package libomp-dev, or pass its folder with -L"
                .to_owned()
        })?;
        // Archer's folder has a libomp too, which must not be loaded in place of the chosen one.
        libomp.needs_run_path |= archer.needs_run_path;
        let mut arguments = self.library_arguments(&libomp)?;
        // Nothing refers to Archer: libomp looks for its `ompt_start_tool`.
        arguments.push("-Wl,--push-state,--no-as-needed".into());
        arguments.extend(self.library_arguments(&archer)?);
        arguments.push("-Wl,--pop-state".into());
        Ok(arguments)
    }
}
