//! .npy files in and out of the command.

use std::fs;

use crate::command::weftc;

const COPY: &str = "#version 450
layout(local_size_x = 6) in;
layout(binding = 0) buffer Data { float data[]; };
void main() { data[gl_LocalInvocationIndex] += 0.5; }";

fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran_order}, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

#[test]
fn arrays_of_any_order_keep_their_shape() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let run = |rest: &str| weftc(folder.path(), &format!("run add.comp --groups 1 {rest}"));
    write("add.comp", COPY.as_bytes());
    write("c.npy", &npy("<f4", "False", "2, 3", &[1f32, 2., 3., 4., 5., 6.].map(f32::to_le_bytes).concat()));
    write("f.NPY", &npy(">f4", "True", "2, 3", &[1f32, 4., 2., 5., 3., 6.].map(f32::to_be_bytes).concat()));
    let sums = [1.5f32, 2.5, 3.5, 4.5, 5.5, 6.5].map(f32::to_le_bytes).concat();
    for input in ["c.npy", "f.NPY"] {
        assert_eq!(run(&format!("--arg data={input} --save data=out.npy --save data=out.bin")).status, 0);
        assert_eq!(fs::read(folder.path().join("out.npy")).unwrap(), npy("<f4", "False", "2,3,", &sums));
        assert_eq!(fs::read(folder.path().join("out.bin")).unwrap(), sums);
    }

    write("double.npy", &npy("<f8", "False", "6,", &[0; 48]));
    write("short.npy", &npy("<f4", "False", "6,", &[0; 23]));
    write("complex.npy", &npy("<c8", "False", "3,", &[0; 24]));
    write("text.npy", b"1,2,3");
    for (input, cause) in [
        ("double.npy", "`data` is a buffer of f32, but its value is of f64"),
        ("short.npy", "short.npy: the file is cut short"),
        ("complex.npy", "'<c8' is not supported"),
        ("text.npy", "not a valid .npy file"),
    ] {
        let outcome = run(&format!("--arg data={input}"));
        assert!(outcome.status == 1 && outcome.messages.contains(cause), "{}", outcome.messages);
    }
}
