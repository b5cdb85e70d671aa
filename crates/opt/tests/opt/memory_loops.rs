//! Random counted loops over arrays, which is what unrolling, hoisting, address folding and vectorising work on.

use std::fmt::Write;

use crate::harness::{Random, optimised, parse, print, run, sm_90};

const LANES: usize = 8;
/// Each lane has this many bytes of each array, and starts in the middle.
const SPAN: u32 = 4096;

struct Generator {
    random: Random,
    text: String,
    names: u32,
    /// Small numbers that are in scope.
    indices: Vec<String>,
    checksum: String,
}

impl Generator {
    fn define(&mut self, width: u32, operation: String) -> String {
        self.names += 1;
        writeln!(self.text, "%v{}:b{width} = {operation}", self.names).unwrap();
        format!("%v{}", self.names)
    }

    fn index(&mut self) -> String {
        self.indices[self.random.next() as usize % self.indices.len()].clone()
    }

    /// An element's number. Its parts wrap, as in `x - 40 + 41`.
    fn element(&mut self) -> String {
        let (a, b, bias) = (self.index(), self.index(), self.random.pick(&[0, 0, 1, 4, 40, -40, 1 << 30]));
        let (scale, combine) = (self.random.pick(&[0, 1, 2, 4]), self.random.pick(&["iadd", "iadd", "isub", "or"]));
        let scaled = self.define(32, format!("imul {a}, {scale}"));
        let sum = self.define(32, format!("{combine} {scaled}, {b}"));
        let shift = self.random.pick(&[0, 0, 0, 1, 2]);
        let raised = self.define(32, format!("iadd {sum}, 100"));
        let shifted = self.define(32, format!("ushr {raised}, {shift}"));
        let biased = self.define(32, format!("iadd {shifted}, {bias}"));
        self.define(32, format!("isub {biased}, {bias}"))
    }

    fn accesses(&mut self) {
        let (element, bytes) = (self.element(), self.random.pick(&[1, 2, 4, 4, 8]));
        let places = [("global[in_buffer", "arg16:b64"), ("global[", "arg16:b64"), ("shared[", "var0")];
        let (space, base) = self.random.pick(&places);
        let element =
            if self.random.pick(&[true, false]) { self.define(32, format!("and {element}, -4")) } else { element };
        for step in 0..self.random.pick(&[1, 2, 4, 5, 8]) {
            let step = self.random.pick(&[step, step, step, step, 0, 3 - step]);
            let index = self.define(32, format!("iadd {element}, {step}"));
            let inner = self.define(32, format!("imul {index}, {bytes}"));
            let offset = self.define(32, format!("iadd {inner}, %start"));
            let (displacement, sum) = (self.random.pick(&[0, 0, 0, 0, 0, 0, 8, -8]), self.checksum.clone());
            let place = format!("{space} {displacement:+}] {base}, {offset}");
            if self.random.next() % 8 < u64::from(self.names / 50 % 2) * 6 + 1 {
                let value = if bytes == 8 { sum } else { self.define(8 * bytes, format!("extract.0 {sum}")) };
                writeln!(self.text, "store.{place}, {value}").unwrap();
            } else {
                let value = self.define(8 * bytes, format!("load.{place}"));
                let wide = if bytes == 8 { value } else { self.define(64, format!("zext {value}")) };
                let mixed = self.define(64, format!("imul {sum}, 0x9e3779b97f4a7c15:b64"));
                self.checksum = self.define(64, format!("iadd {mixed}, {wide}"));
            }
        }
    }

    /// The counter may start anywhere, also just below where it wraps as a signed or unsigned number.
    fn counted_loop(&mut self, depth: u32) {
        let origin = self.random.pick(&[0, 0, 0, 0, -20, i32::MAX - 40, i32::MIN, -40]);
        let [first, limit] = [&["0", "1", "%small"], &["4", "%small", "%large"]].map(|choices| {
            let choice = self.random.pick(choices);
            self.define(32, format!("iadd {choice}, {origin}"))
        });
        let compare = self.random.pick(if origin == -20 { &["slt", "sle"][..] } else { &["slt", "sle", "ult", "ule"] });
        let (step, hint) = (self.random.pick(&["1", "2", "4", "%step"]), self.random.pick(&["", "", ".unroll"]));
        let (n, sum) = (self.names, self.checksum.clone());
        writeln!(self.text, "^l{n} = loop{hint} {first}, {sum} -> %i{n}, %s{n}:b64").unwrap();
        let (exit, stay) = (format!("break ^l{n} %s{n}"), format!("break ^t{n}"));
        let (operands, then, otherwise) = match self.random.pick(&[true, false]) {
            true => (format!("%i{n}, {limit}"), stay, exit),
            false => (format!("{limit}, %i{n}"), exit, stay),
        };
        let test = self.define(1, format!("{compare} {operands}"));
        writeln!(self.text, "^t{n} = if {test}\n{then}\nelse\n{otherwise}\nend").unwrap();
        self.checksum = format!("%s{n}");
        let index = self.define(32, format!("isub %i{n}, {origin}"));
        self.indices.push(index);
        self.statements(depth + 1);
        if self.random.pick(&[false, false, true]) {
            self.exit(n);
            self.statements(depth + 1);
        }
        self.indices.pop();
        let next = self.define(32, format!("iadd %i{n}, {step}"));
        writeln!(self.text, "continue ^l{n} {next}, {}\nend -> %r{n}:b64", self.checksum).unwrap();
        self.checksum = format!("%r{n}");
    }

    /// Leaves a loop, by the indices alone or by what was loaded.
    fn exit(&mut self, label: u32) {
        let (a, b, sum) = (self.index(), self.index(), self.checksum.clone());
        let condition = self.random.pick(&["ieq", "ult", ""]);
        let test = match condition {
            "" => self.define(1, format!("ult {sum}, 0x2000000000000000:b64")),
            _ => self.define(1, format!("{condition} {a}, {b}")),
        };
        let n = self.names;
        writeln!(self.text, "^e{n} = if {test}\nbreak ^l{label} {sum}\nelse\nbreak ^e{n}\nend").unwrap();
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.pick(&[1, 1, 2, 3]) {
            if self.random.next() % 3 > depth.into() { self.counted_loop(depth) } else { self.accesses() }
        }
    }
}

#[test]
fn random_loops_over_arrays_keep_their_results() {
    for seed in 0..600 {
        let text = format!(
            "variable var0 shared size={} align=8\nfunction fn0 \"main\"
            %lane = imul local_id.x, {SPAN}\n%start = iadd %lane, 1024\n%given = load.global arg0:b64, %lane
            %small = and %given, 7\n%high = ushr %given, 8\n%large = urem %high, 19\n%low = and %high, 3
            %step = iadd %low, 1\n%seed:b64 = zext %given\n",
            LANES as u32 * SPAN
        );
        let indices = ["0", "%small", "%large"].map(String::from).into();
        let mut generator = Generator { random: Random(seed), text, names: 0, indices, checksum: "%seed".into() };
        generator.statements(0);
        let Generator { text, checksum, mut random, .. } = generator;
        let kernel = parse(LANES, &format!("{text}store.global arg16:b64, %lane, {checksum}\nreturn"));
        let input: Vec<u64> = (0..LANES * SPAN as usize / 8).map(|_| random.next()).collect();
        let rewritten = optimised(&kernel, &sm_90());
        assert!(
            run(&kernel, &input) == run(&rewritten, &input),
            "seed {seed}\n{}{}",
            print(&kernel),
            print(&rewritten)
        );
    }
}
