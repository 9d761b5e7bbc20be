//! From the manifests under `codegen/` to those for another release of Cranelift.

use std::fs;

use anyhow::Context;
use forklift_tests::{Result, repository};
use toml::{Table, Value, toml};

use super::Release;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The library alone, in `cranelifts/NUMBER/`.
    Hosts,
    /// With its tests and examples, in `target/cranelifts/NUMBER/`.
    Tests,
}

pub struct Package {
    /// Where the original is, from the root of the workspace.
    pub folder: String,
    pub manifest: Table,
}

impl Package {
    pub fn name(&self) -> &str {
        self.manifest["package"]["name"]
            .as_str()
            .unwrap_or_default()
    }

    pub fn features(&self) -> Vec<String> {
        entries(&self.manifest, "features")
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn requires(&self, name: &str) -> bool {
        let mut dependencies = entries(&self.manifest, "dependencies");
        dependencies.any(|(key, dependency)| key == name && dependency.get("optional").is_none())
    }
}

/// The packages that can be built on `release`.
pub fn packages(release: &Release, purpose: Purpose) -> Result<Vec<Package>> {
    let root = read(".")?;
    let workspace = &root["workspace"];
    let members = workspace["members"].as_array().context("no members")?;
    let mut packages = Vec::new();
    for folder in members.iter().filter_map(Value::as_str) {
        if folder.starts_with("codegen") {
            let (folder, mut manifest) = (folder.to_owned(), read(folder)?);
            inherit(&mut manifest, workspace);
            packages.push(Package { folder, manifest });
        }
    }

    let mut lacking: Vec<_> = release.lacks.iter().map(|&name| name.to_owned()).collect();
    let is_out =
        |package: &Package, lacking: &[String]| lacking.iter().any(|it| package.requires(it));
    while let Some(index) = packages.iter().position(|it| is_out(it, &lacking)) {
        lacking.push(packages.remove(index).name().to_owned());
    }

    let siblings = packages.iter();
    let siblings: Vec<_> = siblings
        .map(|it| (it.name().to_owned(), it.folder.clone()))
        .collect();
    for package in &mut packages {
        leave_out(&mut package.manifest, &lacking);
        port(package, release.number, purpose, &siblings);
    }
    Ok(packages)
}

fn read(folder: &str) -> Result<Table> {
    Ok(fs::read_to_string(repository().join(folder).join("Cargo.toml"))?.parse()?)
}

fn entries<'a>(manifest: &'a Table, table: &str) -> impl Iterator<Item = (&'a String, &'a Value)> {
    manifest
        .get(table)
        .and_then(Value::as_table)
        .into_iter()
        .flatten()
}

/// Calls `change` on those of these tables that the manifest has.
fn for_tables(manifest: &mut Table, names: &[&str], mut change: impl FnMut(&mut Table)) {
    for name in names {
        if let Some(Value::Table(table)) = manifest.get_mut(*name) {
            change(table);
        }
    }
}

const DEPENDENCIES: [&str; 2] = ["dependencies", "dev-dependencies"];

/// Spells out what the manifest takes from the workspace.
fn inherit(manifest: &mut Table, workspace: &Value) {
    for_tables(manifest, &["package"], |package| {
        for (key, value) in package.iter_mut() {
            if value.get("workspace").is_some() {
                *value = workspace["package"][key].clone();
            }
        }
    });
    for_tables(manifest, &DEPENDENCIES, |dependencies| {
        for (name, dependency) in dependencies.iter_mut() {
            let Value::Table(own) = dependency else {
                continue;
            };
            if own.remove("workspace").is_none() {
                continue;
            }
            let inherited = match workspace["dependencies"][name].clone() {
                Value::Table(table) => table,
                version => toml! { version = version },
            };
            for (key, value) in inherited {
                match (own.get_mut(&key), value) {
                    (Some(Value::Array(features)), Value::Array(more)) => features.extend(more),
                    (_, value) => drop(own.entry(key).or_insert(value)),
                }
            }
        }
    });
    // The sources name features that a release may lack.
    manifest.extend(toml! { [lints.rust] unexpected_cfgs = "allow" });
}

/// Removes dependencies, and the features that would bring them in.
fn leave_out(manifest: &mut Table, lacking: &[String]) {
    for_tables(manifest, &DEPENDENCIES, |dependencies| {
        dependencies.retain(|name, _| !lacking.iter().any(|lacking| lacking == name));
    });
    for_tables(manifest, &["features"], |features| {
        let mut gone: Vec<_> = lacking
            .iter()
            .map(|name| format!("dep:{name}").into())
            .collect();
        let needs = |list: &Value, gone: &[Value]| {
            list.as_array()
                .into_iter()
                .flatten()
                .any(|item| gone.contains(item))
        };
        while let Some(feature) = (features.iter())
            .find(|&(name, list)| name != "default" && needs(list, &gone))
            .map(|(name, _)| name.clone())
        {
            features.remove(&feature);
            gone.push(feature.into());
        }
        if let Some(Value::Array(default)) = features.get_mut("default") {
            default.retain(|feature| !gone.contains(feature));
        }
    });
    // Cargo would make a feature of an optional dependency that none names.
    let named = entries(manifest, "features").filter_map(|(_, list)| list.as_array());
    let named: Vec<_> = named.flatten().cloned().collect();
    for_tables(manifest, &["dependencies"], |dependencies| {
        dependencies.retain(|name, dependency| {
            dependency.get("optional").is_none() || named.contains(&format!("dep:{name}").into())
        });
    });
}

/// Numbers the package and its `siblings`, which are names and folders, and corrects its paths.
fn port(package: &mut Package, number: u32, purpose: Purpose, siblings: &[(String, String)]) {
    let name = package.name().to_owned();
    let Package { folder, manifest } = package;
    let to_release = "../".repeat(folder.split('/').count());
    let to_root = match purpose {
        Purpose::Hosts => format!("{to_release}../../"),
        Purpose::Tests => format!("{to_release}../../../"),
    };

    for_tables(manifest, &DEPENDENCIES, |dependencies| {
        for (name, dependency) in dependencies.iter_mut() {
            let Value::Table(dependency) = dependency else {
                continue;
            };
            if let Some((_, folder)) = siblings.iter().find(|(sibling, _)| sibling == name) {
                let (package, path) = (format!("{name}-{number}"), format!("{to_release}{folder}"));
                dependency.extend(toml! { package = package path = path });
            } else if let Some(Value::String(path)) = dependency.get_mut("path") {
                path.insert_str(0, &to_root);
            } else if name.starts_with("cranelift-") {
                dependency.insert("version".to_owned(), format!("0.{number}").into());
            }
        }
    });

    let mut library = Table::from_iter([("name".to_owned(), name.replace('-', "_").into())]);
    let mut about = Table::from_iter([("name".to_owned(), format!("{name}-{number}").into())]);
    if purpose == Purpose::Hosts {
        let kept = ["package", "features", "dependencies", "lints"];
        manifest.retain(|key, _| kept.contains(&key));
        for_tables(manifest, &["package"], |package| {
            package.retain(|key, _| ["version", "edition", "license"].contains(&key));
        });
        library.insert(
            "path".to_owned(),
            format!("{to_root}{folder}/src/lib.rs").into(),
        );
        about.insert(
            "build".to_owned(),
            format!("{to_release}../build.rs").into(),
        );
    }
    manifest.entry("lib").or_insert(Table::new().into());
    for_tables(manifest, &["lib"], |table| table.extend(library.clone()));
    for_tables(manifest, &["package"], |table| table.extend(about.clone()));
}
