//! GLSL's elementary functions against the host's, in double precision.

use weftc::{Arguments, Device, Language, Options, Source};

const COUNT: usize = 2048;

/// The largest error of `expression` from `low` to `high`, in units of the last place of the result or of `floor`.
fn worst_error(expression: &str, [low, high]: [f64; 2], floor: f64, reference: fn(f64) -> f64) -> f64 {
    let text = format!(
        "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Data {{ float data[]; }};
        void main() {{ float x = data[gl_GlobalInvocationID.x]; data[gl_GlobalInvocationID.x] = {expression}; }}"
    );
    let inputs: Vec<_> = (0..COUNT).map(|i| (low + (high - low) * i as f64 / (COUNT - 1) as f64) as f32).collect();
    let device = Device::open("interp").unwrap();
    let kernel = device.build(&Source::new("f.comp", Language::Glsl, text), &Options::default()).unwrap();
    let data = device.buffer(&inputs.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    let mut arguments = Arguments::new(kernel.info());
    arguments.set_buffer("data", &data).unwrap();
    kernel.launch([COUNT as u32 / 64, 1, 1], &arguments).unwrap();
    let error = |(&x, &found): (&f32, &[u8; 4])| {
        let wanted = reference(x.into());
        let unit =
            wanted.abs().max(floor).max(f32::MIN_POSITIVE.into()).log2().floor().exp2() * f64::from(f32::EPSILON);
        (f64::from(f32::from_le_bytes(found)) - wanted).abs() / unit
    };
    inputs.iter().zip(data.read().unwrap().as_chunks().0).map(error).max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap()
}

#[test]
fn expansions_are_within_their_bounds() {
    type Case = (&'static str, [f64; 2], f64, fn(f64) -> f64, f64);
    let cases: &[Case] = &[
        ("atan(x)", [-5.0, 5.0], 0.0, f64::atan, 4.0),
        ("atan(x)", [-1e30, 1e30], 0.0, f64::atan, 4.0),
        ("atan(x)", [-1e-10, 1e-10], 0.0, f64::atan, 4.0),
        ("atan(x, -0.7)", [-5.0, 5.0], 0.0, |x| x.atan2(f64::from(-0.7f32)), 4.0),
        ("atan(-2.0, x)", [-9.0, 9.0], 0.0, |x| (-2f64).atan2(x), 4.0),
        ("asin(x)", [-1.0, 1.0], 0.0, f64::asin, 6.0),
        ("acos(x)", [-1.0, 1.0], 0.0, f64::acos, 6.0),
        ("tan(x)", [-1.5, 1.5], 0.0, f64::tan, 4.0),
        ("sinh(x)", [-3.0, 3.0], 0.0, f64::sinh, 10.0),
        ("sinh(x)", [-89.0, 89.0], 0.0, f64::sinh, 180.0),
        ("cosh(x)", [-3.0, 3.0], 0.0, f64::cosh, 10.0),
        ("tanh(x)", [-3.0, 3.0], 0.0, f64::tanh, 10.0),
        ("tanh(x)", [-1e3, 1e3], 0.0, f64::tanh, 10.0),
        ("asinh(x)", [-3.0, 3.0], 0.0, f64::asinh, 10.0),
        ("asinh(x)", [-1e30, 1e30], 0.0, f64::asinh, 10.0),
        ("acosh(x)", [1.0, 9.0], 1.0, f64::acosh, 4.0),
        ("atanh(x)", [-0.999, 0.999], 0.0, f64::atanh, 10.0),
        ("exp(x)", [-10.0, 10.0], 0.0, f64::exp, 23.0),
        ("log(x)", [1e-3, 1e3], 0.0, f64::ln, 3.0),
        ("pow(x, 2.5)", [0.1, 10.0], 0.0, |x| x.powf(2.5), 16.0),
        ("ldexp(x, -140)", [-1e30, 1e30], 0.0, |x| x * (-140f64).exp2(), 0.0),
        ("ldexp(x, 200)", [-1e-30, 1e-30], 0.0, |x| x * 200f64.exp2(), 0.0),
        ("mod(floor(x) * 7.0, 7.0)", [-1e3, 1e3], 0.0, |_| 0.0, 0.0),
    ];
    for &(expression, range, floor, reference, bound) in cases {
        let worst = worst_error(expression, range, floor, reference);
        assert!(worst <= bound, "{expression} over {range:?} is off by {worst} units, more than {bound}");
    }
}
