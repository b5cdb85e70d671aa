//! Compiles a kernel from a file, and runs it on a GPU if there is one.

use weftc::{Arguments, Device, Options, Source};

fn main() -> weftc::Result<()> {
    let source = Source::open(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.comp"))?;
    let device = Device::best();
    let kernel = device.build(&source, &Options::default())?;

    let x = device.buffer(&[1f32, 2.0, 3.0].map(f32::to_le_bytes).concat())?;
    let y = device.buffer(&[10f32, 20.0, 30.0].map(f32::to_le_bytes).concat())?;
    let mut arguments = Arguments::new(kernel.info());
    arguments.set_numbers("a", &[2.0.into()])?;
    arguments.set_buffer("x", &x)?;
    arguments.set_buffer("y", &y)?;
    kernel.launch([1, 1, 1], &arguments)?;

    let result: Vec<_> = y.read()?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    println!("{result:?} on {}", device.info().name);
    Ok(())
}
