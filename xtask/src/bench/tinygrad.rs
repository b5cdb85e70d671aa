//! Kernels that tinygrad (MIT) generates for OpenCL with its default settings. They are made into the cache.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::opencl::{Benchmark, Job, Origin};
use super::workload::{Check, Inputs, Limit, Reference, Setup, Size, Work, Workload, launch};
use crate::WARP_SIZE;
use crate::cache::{Cache, output_of};
use crate::random::{Random, filled};

const PACKAGE: &str = "tinygrad==0.14.0";
const GENERATOR: &str = include_str!("../../peers/tinygrad_kernels.py");
const KERNELS: &str = "kernels.json";

type Planner = fn(&Setup) -> Plan;
const ALL: [(&str, &str, Planner); 11] = [
    ("tg_matmul", "f32", |s| matmul(s, Type::Float32, 2048)),
    ("tg_matmul_f64", "f64", |s| matmul(s, Type::Float64, 1024)),
    ("tg_matmul_i8", "integer", |s| matmul(s, Type::Int8, 2048)),
    ("tg_linear_gelu", "f32", linear),
    ("tg_conv", "f32", |s| convolution(s, false)),
    ("tg_depthwise", "f32", |s| convolution(s, true)),
    ("tg_mat_vec", "f32", mat_vec),
    ("tg_max_pool", "f32", max_pool),
    ("tg_mean_square", "f32, shared memory", mean_square),
    ("tg_adam", "f32", adam),
    ("tg_threefry", "integer", threefry),
];

pub fn all() -> impl Iterator<Item = Benchmark> {
    ALL.into_iter().map(|(name, covers, plan)| Benchmark { name, covers, origin: Origin::Tinygrad(plan) })
}

#[derive(Clone, Copy, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
enum Type {
    Float32,
    Float64,
    Int8,
    Uint64,
}

impl Type {
    fn random(self, count: usize, random: &mut Random) -> Vec<u8> {
        match self {
            Self::Float32 => random.floats(count),
            Self::Float64 => filled(count, || (f64::from(random.word() as i32) / 3e9).to_le_bytes()),
            Self::Int8 => random.bytes(count),
            Self::Uint64 => random.bytes(8 * count),
        }
    }
}

/// An expression in the tensors `a`, `b` and so on, with their types and shapes.
#[derive(Hash, Serialize)]
struct Request(String, Vec<(Type, Vec<usize>)>);

impl Request {
    fn of_floats(expression: &str, shapes: &[&[usize]]) -> Self {
        Self(expression.into(), shapes.iter().map(|shape| (Type::Float32, shape.to_vec())).collect())
    }
}

/// Buffer 0 is the output, and the inputs follow.
pub struct Plan {
    request: Request,
    outputs: usize,
    check: Check,
    work: Work,
    reference: Reference,
}

#[derive(Deserialize)]
struct Generated {
    source: String,
    entry: String,
    groups: [usize; 3],
    workgroup_size: [u32; 3],
}

fn digest(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The cache's folder with every kernel at each size.
pub fn folder(cache: &Cache) -> Result<PathBuf> {
    let at_size = |size| ALL.map(|(_, _, plan)| plan(&Setup::new(size, WARP_SIZE)).request);
    let requests = [Size::Small, Size::Medium, Size::Full].into_iter().flat_map(at_size);
    let requests: BTreeMap<_, _> = requests.map(|request| (digest(&request), request)).collect();
    cache.entry("tinygrad-kernels", &format!("{PACKAGE} {}", digest(&(GENERATOR, &requests))), |folder| {
        let package = tempfile::tempdir()?;
        let install = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", PACKAGE, "--target"];
        output_of(Command::new("python3").args(install).arg(package.path()))?;
        let mut generate = Command::new("python3");
        generate.args(["-c", GENERATOR, &serde_json::to_string(&requests)?]).env("PYTHONPATH", package.path());
        let kernels = output_of(generate.env("DEV", "NULL:OPENCL:cl_khr_fp64").env("CACHELEVEL", "0"))?;
        fs::create_dir(folder)?;
        Ok(fs::write(folder.join(KERNELS), kernels)?)
    })
}

impl Plan {
    pub fn job(self, cache: &Cache, setup: &mut Setup) -> Result<Job> {
        let Self { request, outputs, check, work, reference } = self;
        let mut kernels: BTreeMap<String, Generated> =
            serde_json::from_slice(&fs::read(folder(cache)?.join(KERNELS))?)?;
        let Generated { source, entry, groups, workgroup_size } =
            kernels.remove(&digest(&request)).context("tinygrad did not make this kernel")?;
        let inputs = request.1.iter().map(|(kind, shape)| kind.random(shape.iter().product(), &mut setup.random));
        let buffers = [vec![0xff; outputs * check.bytes()]].into_iter().chain(inputs).collect();
        let workload = Workload { launch: launch(groups, &[], &[], buffers), output: 0, check, work, reference };
        Ok(Job { text: source, entry, workgroup_size, local_bytes: None, workload })
    }
}

fn matmul(setup: &Setup, kind: Type, side: usize) -> Plan {
    let (n, depth) = setup.pick_of_three((64, 40), (128, 128), (side, side));
    let (expression, check, limit) = match kind {
        Type::Float64 => ("a @ b", Check::Doubles(1e-12), Limit::F64),
        Type::Int8 => ("a.cast('int32') @ b.cast('int32')", Check::Words, Limit::Integer),
        _ => ("a @ b", Check::Floats(1e-4), Limit::F32),
    };
    let value = move |inputs: &Inputs, buffer, at: usize| match kind {
        Type::Float64 => inputs.double(buffer, at),
        Type::Int8 => f64::from(inputs.bytes(buffer)[at] as i8),
        _ => inputs.float(buffer, at),
    };
    let reference = move |inputs: &Inputs, at: usize| {
        let sum: f64 =
            (0..depth).map(|k| value(inputs, 1, at / n * depth + k) * value(inputs, 2, k * n + at % n)).sum();
        if limit == Limit::Integer { (sum as i32 as u32).into() } else { sum }
    };
    let request = Request(expression.into(), vec![(kind, vec![n, depth]), (kind, vec![depth, n])]);
    Plan { request, outputs: n * n, check, work: Work(limit, 2 * n * n * depth), reference: Box::new(reference) }
}

/// The first half of a transformer's feed-forward layer.
fn linear(setup: &Setup) -> Plan {
    let [tokens, width, hidden] = setup.pick_of_three([32, 24, 128], [64, 64, 256], [1024, 1024, 4096]);
    let reference = move |inputs: &Inputs, at: usize| {
        let term = |k| inputs.float(1, at / hidden * width + k) * inputs.float(2, at % hidden * width + k);
        let x = (0..width).map(term).sum::<f64>() + inputs.float(3, at % hidden);
        0.5 * x * (1.0 + (std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh())
    };
    Plan {
        request: Request::of_floats("a.linear(b.T, c).gelu()", &[&[tokens, width], &[hidden, width], &[hidden]]),
        outputs: tokens * hidden,
        check: Check::Floats(1e-4),
        work: Work(Limit::F32, 2 * tokens * width * hidden),
        reference: Box::new(reference),
    }
}

/// The places in a square plane under a 3x3 window, each with its tap. Those in the padding are left out.
fn window(side: usize, row: usize, column: usize) -> impl Iterator<Item = (usize, usize)> {
    let inside = move |position: usize| position.checked_sub(1).filter(|&position| position < side);
    (0..9).filter_map(move |tap| Some((inside(row + tap / 3)? * side + inside(column + tap % 3)?, tap)))
}

/// A layer of a ResNet, or the depthwise one of a MobileNet.
fn convolution(setup: &Setup, is_depthwise: bool) -> Plan {
    let [medium, full] = if is_depthwise { [[4, 32, 28], [64, 128, 56]] } else { [[2, 8, 28], [32, 64, 56]] };
    let [batch, channels, side] = setup.pick_of_three([2, 8, 12], medium, full);
    let (depth, plane) = (if is_depthwise { 1 } else { channels }, side * side);
    let outputs = batch * channels * plane;
    let reference = move |inputs: &Inputs, at: usize| {
        let (first, filter) = (at / plane / depth * depth, at / plane % channels * depth);
        let terms = (0..depth).flat_map(|k| {
            let term = move |(place, tap)| {
                inputs.float(1, (first + k) * plane + place) * inputs.float(2, 9 * (filter + k) + tap)
            };
            window(side, at % plane / side, at % side).map(term)
        });
        terms.sum::<f64>().max(0.0)
    };
    let expression = format!("a.conv2d(b, padding=1, groups={}).relu()", channels / depth);
    Plan {
        request: Request::of_floats(&expression, &[&[batch, channels, side, side], &[channels, depth, 3, 3]]),
        outputs,
        check: Check::Floats(1e-4),
        work: if is_depthwise { Work(Limit::Bandwidth, 8 * outputs) } else { Work(Limit::F32, 18 * depth * outputs) },
        reference: Box::new(reference),
    }
}

fn mat_vec(setup: &Setup) -> Plan {
    let [depth, n] = setup.pick_of_three([64, 48], [512, 1024], [4096, 14336]);
    Plan {
        request: Request::of_floats("a @ b", &[&[1, depth], &[depth, n]]),
        outputs: n,
        check: Check::Floats(1e-4),
        work: Work(Limit::Bandwidth, 4 * depth * n),
        reference: Box::new(move |inputs, at| {
            (0..depth).map(|k| inputs.float(1, k) * inputs.float(2, k * n + at)).sum()
        }),
    }
}

/// A ResNet's first pooling.
fn max_pool(setup: &Setup) -> Plan {
    let [batch, channels, half] = setup.pick_of_three([2, 4, 12], [4, 16, 28], [64, 64, 56]);
    let (side, plane) = (2 * half, half * half);
    let reference = move |inputs: &Inputs, at: usize| {
        let places = window(side, at % plane / half * 2, at % half * 2);
        places.map(|(place, _)| inputs.float(1, at / plane * 4 * plane + place)).fold(f64::MIN, f64::max)
    };
    Plan {
        request: Request::of_floats("a.max_pool2d((3, 3), stride=2, padding=1)", &[&[batch, channels, side, side]]),
        outputs: batch * channels * plane,
        check: Check::Floats(0.0),
        work: Work(Limit::Bandwidth, 20 * batch * channels * plane),
        reference: Box::new(reference),
    }
}

/// The sums of a normalisation layer.
fn mean_square(setup: &Setup) -> Plan {
    let [rows, width] = setup.pick_of_three([32, 128], [512, 512], [16384, 2048]);
    let sum =
        move |inputs: &Inputs, at: usize| (0..width).map(|k| inputs.float(1, at * width + k).powi(2)).sum::<f64>();
    Plan {
        request: Request::of_floats("a.square().mean(1)", &[&[rows, width]]),
        outputs: rows,
        check: Check::Floats(1e-5),
        work: Work(Limit::Bandwidth, 4 * rows * width),
        reference: Box::new(move |inputs, at| sum(inputs, at) / width as f64),
    }
}

/// An optimiser's step, from weights and two moments.
fn adam(setup: &Setup) -> Plan {
    let n = setup.pick_of_three(1024, 1 << 17, 1 << 24);
    let step = |inputs: &Inputs, at| inputs.float(2, at) / (inputs.float(3, at).abs().sqrt() + 0.01);
    Plan {
        request: Request::of_floats("a - 0.125 * b / (c.abs().sqrt() + 0.01)", &[&[n], &[n], &[n]]),
        outputs: n,
        check: Check::Floats(2e-5),
        work: Work(Limit::Bandwidth, 16 * n),
        reference: Box::new(move |inputs, at| inputs.float(1, at) - 0.125 * step(inputs, at)),
    }
}

/// tinygrad's random numbers: Salmon and others' Threefry-2x32 with 20 rounds.
fn threefry(setup: &Setup) -> Plan {
    const ROTATIONS: [u32; 8] = [13, 15, 26, 6, 17, 29, 16, 24];
    let n = setup.pick_of_three(512, 1 << 15, 1 << 24);
    let reference = |inputs: &Inputs, at: usize| {
        let [low, high] = [0, 1].map(|half| inputs.word(2, half));
        let keys = [low, high, low ^ high ^ 0x1bd1_1bda];
        let inject = |[x, y]: [u32; 2], count: usize| {
            [x.wrapping_add(keys[count % 3]), y.wrapping_add(keys[(count + 1) % 3]).wrapping_add(count as u32)]
        };
        let round = |state, round: usize| {
            let [x, y] = if round.is_multiple_of(4) { inject(state, round / 4) } else { state };
            [x.wrapping_add(y), x.wrapping_add(y) ^ y.rotate_left(ROTATIONS[round % 8])]
        };
        inject((0..20).fold([inputs.word(1, at & !1), inputs.word(1, at | 1)], round), 5)[at % 2].into()
    };
    Plan {
        request: Request("a.threefry(b)".into(), vec![(Type::Uint64, vec![n]), (Type::Uint64, vec![1])]),
        outputs: 2 * n,
        check: Check::Words,
        work: Work(Limit::Bandwidth, 16 * n),
        reference: Box::new(reference),
    }
}
