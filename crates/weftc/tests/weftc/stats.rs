//! `weftc stats` on a small corpus.

use std::fs;

use tempfile::TempDir;

use crate::command::weftc;

const GLSL: &str = "#version 450
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Data { uint data[]; };
void main() { data[gl_LocalInvocationIndex] *= 3; }";

const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(64) fn fits() { data[0] = 1; }
@compute @workgroup_size(2000) fn wide() { data[0] = 2; }";

fn corpus() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("corpus/inner")).unwrap();
    fs::create_dir(folder.path().join("shards")).unwrap();
    let variants = "[variants.small]\nspec = { 0 = 32 }\n[variants.large]\nspec = { 0 = 256 }";
    let files = [
        ("a.comp", GLSL),
        ("a.comp.weft.toml", variants),
        ("=1,2.comp", GLSL),
        ("inner/b.WGSL", WGSL),
        ("c.spv", "?"),
        ("notes.txt", ""),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join("corpus").join(name), text).unwrap());
    folder
}

#[test]
fn each_kernel_and_variant_has_a_row() {
    let rows = weftc(corpus().path(), "stats corpus -t sm_90 -o - -j 2");
    assert_eq!((rows.status, rows.messages.trim()), (0, "6 kernels from 4 files; 2 failed"));
    let starts = [
        "file,kernel,variant,target,subgroup_size,status,hash,instructions,code_size,gprs,shared_size,scratch_size,cycles,",
        "\"'=1,2.comp\",main,,sm_90,32,ok,0x",
        "a.comp,main,large,sm_90,32,ok,0x",
        "a.comp,main,small,sm_90,32,ok,0x",
        "c.spv,,,sm_90,,malformed SPIR-V",
        "inner/b.WGSL,fits,,sm_90,32,ok,0x",
        "inner/b.WGSL,wide,,sm_90,,\"kernel `wide` needs 2000 lanes",
    ];
    assert_eq!(rows.output.lines().count(), starts.len());
    rows.output.lines().zip(starts).for_each(|(line, start)| assert!(line.starts_with(start), "{line}"));
}

#[test]
fn shards_and_a_file_saved_again_report_as_the_whole() {
    let folder = corpus();
    let run = |line: &str| {
        let outcome = weftc(folder.path(), line);
        assert_eq!(outcome.status, 0, "{}", outcome.messages);
        outcome.output
    };
    run("stats corpus -t sm_86 -o whole.csv");
    (1..=3).for_each(|shard| drop(run(&format!("stats corpus -t sm_86 --shard {shard}/3 -o shards/{shard}.csv"))));
    let whole = fs::read_to_string(folder.path().join("whole.csv")).unwrap();
    let saved = format!("\u{feff}{}", whole.trim_end().replace('\n', "\r\n"));
    fs::write(folder.path().join("utf8.csv"), &saved).unwrap();
    fs::write(folder.path().join("utf16.csv"), saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .unwrap();
    for other in ["shards", "utf8.csv", "utf16.csv"] {
        let report = run(&format!("report whole.csv {other}"));
        assert!(
            report.starts_with("Totals:\n\nTotals from 0 (0.00% of 4)") && !report.contains("-> missing"),
            "{report}"
        );
    }

    run("stats corpus -t sm_86 --bounds-checks on -o slow.csv");
    assert_eq!(weftc(folder.path(), "report whole.csv slow.csv --fail-on instructions").status, 3);

    let last_row = whole.trim_end().rfind('\n').unwrap() + 1;
    for length in (last_row + 1..whole.len() - 1).step_by(7).chain([whole.len() - 2, 0, 30]) {
        fs::write(folder.path().join("cut.csv"), &whole[..length]).unwrap();
        let outcome = weftc(folder.path(), "report whole.csv cut.csv");
        assert!(outcome.status == 1 && outcome.messages.contains("truncated"), "{length}: {}", outcome.messages);
    }
}
