//! Finds every input that crashed under the fuzzer.

use crate::{
    error::Result,
    files,
    report::CampaignView,
    store::{Invocation, Trigger},
};
use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh64::xxh64;

pub(super) struct Input<'a> {
    pub path: PathBuf,
    /// Read at once, as a campaign that resumes renames its folders.
    pub content: Vec<u8>,
    pub invocation: &'a Invocation,
    /// Of the file name that AFL++ gave the target (`-e`).
    pub extension: String,
    pub seconds: Option<f64>,
    pub trigger: Option<Trigger>,
}

/// Without repeats. Triggers come first, as their paths last; then the shorter inputs.
pub(super) fn collect(view: &CampaignView) -> Result<Vec<Input<'_>>> {
    // An instance that runs without the plugin is taken to run the same command.
    let usual = &view.instances[0].progress.invocation;
    let out = view.out.canonicalize().unwrap_or_else(|_| view.out.clone());
    let mut instances: BTreeMap<_, _> =
        files::entries(&out)?.into_iter().map(|folder| (folder, (usual, Vec::new()))).collect();
    for instance in &view.instances {
        let folder = &instance.folder;
        let with_path =
            |trigger: Trigger| (folder.input_path(&trigger), Some(trigger.seconds), Some(trigger));
        let triggers = instance.triggers.iter().cloned().map(with_path).collect();
        instances.insert(folder.afl_folder().to_owned(), (&instance.progress.invocation, triggers));
    }

    let mut inputs = Vec::new();
    for (folder, (invocation, triggers)) in instances {
        let extension = extension(&folder).unwrap_or_default();
        let saved = saved_by_afl(&folder).map(|path| (path.clone(), time_in_name(&path), None));
        for (path, seconds, trigger) in triggers.into_iter().chain(saved) {
            // One that has gone since the listing is no longer part of the campaign.
            if let Ok(content) = fs::read(&path) {
                let extension = extension.clone();
                inputs.push(Input { path, content, invocation, extension, seconds, trigger });
            }
        }
    }
    inputs.sort_by_key(|input| {
        let replay = input.trigger.as_ref().map(|trigger| trigger.replay);
        (replay.is_none(), replay, input.content.len())
    });
    Ok(without_repeats(inputs))
}

pub(super) fn earlier(left: Option<f64>, right: Option<f64>) -> Option<f64> {
    left.into_iter().chain(right).reduce(f64::min)
}

fn without_repeats(inputs: Vec<Input>) -> Vec<Input> {
    let mut distinct: Vec<Input> = Vec::new();
    let mut positions = HashMap::new();
    for input in inputs {
        let key = (xxh64(&input.content, 0), &input.invocation.words);
        let position = *positions.entry(key).or_insert(distinct.len());
        match distinct.get_mut(position) {
            Some(first) => first.seconds = earlier(first.seconds, input.seconds),
            None => distinct.push(input),
        }
    }
    distinct
}

/// On resuming, AFL++ adds the date to the name of `crashes`.
fn saved_by_afl(instance: &Path) -> impl Iterator<Item = PathBuf> {
    let folders = files::entries(instance).unwrap_or_default().into_iter();
    folders
        .filter(|folder| folder.is_dir() && name(folder).starts_with("crashes"))
        .flat_map(|folder| files::below(&folder))
        .filter(|path| name(path) != "README.txt")
}

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn time_in_name(path: &Path) -> Option<f64> {
    let milliseconds = name(path).split(',').find_map(|field| field.strip_prefix("time:"))?;
    Some(milliseconds.parse::<u64>().ok()? as f64 / 1000.0)
}

fn extension(instance: &Path) -> Option<String> {
    let statistics = fs::read(instance.join("fuzzer_stats")).ok()?;
    let statistics = String::from_utf8_lossy(&statistics);
    let line = statistics.lines().find(|line| line.starts_with("command_line"))?;
    let mut options = line.split(' ').take_while(|&word| word != "--");
    let attached = options.find_map(|word| word.strip_prefix("-e"))?;
    let extension = if attached.is_empty() { options.next()? } else { attached };
    (!extension.contains('/')).then(|| extension.to_owned())
}
