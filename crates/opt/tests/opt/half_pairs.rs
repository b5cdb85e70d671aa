//! Random f16 arithmetic on mostly, but not always, parallel chains through branches and loops.

use std::fmt::Write;

use crate::harness::{Random, optimised, parse, print, run, sm_90};

const CHAINS: usize = 4;

struct Generator {
    random: Random,
    text: String,
    names: u32,
    /// The latest value of each chain.
    chains: [String; CHAINS],
}

impl Generator {
    fn renew(&mut self) -> String {
        self.names += 1;
        self.chains = std::array::from_fn(|chain| format!("%v{}_{chain}", self.names));
        self.chains.clone().map(|name| name + ":b16").join(", ")
    }

    fn arithmetic(&mut self) {
        let (operation, arity) = self.random.pick(&[("fadd", 2), ("fmul", 2), ("ffma", 3), ("ffma", 3)]);
        let (first, is_broadcast) = (self.random.pick(&[0, 0, 0, 1]), self.random.pick(&[true, false]));
        for chain in 0..CHAINS {
            let input = if is_broadcast { "%in0".into() } else { format!("%in{chain}") };
            let own = self.chains[self.random.pick(&[chain, chain, chain, chain, chain, chain ^ 1, 3 - chain])].clone();
            let mut operands = [own, input, format!("%in{}", chain ^ first)];
            operands[..arity].rotate_left(self.random.pick(&[0, 0, 0, 1]));
            self.names += 1;
            self.chains[chain] = format!("%v{}", self.names);
            let operands = operands[..arity].join(", ");
            writeln!(self.text, "{}:b16 = {operation}[exact] {operands}", self.chains[chain]).unwrap();
        }
    }

    fn construct(&mut self, depth: u32) {
        let (n, before) = (self.names, self.chains.clone());
        self.names += 1;
        if self.random.pick(&[true, false]) {
            let params = self.renew();
            writeln!(self.text, "^c{n} = loop.no_unroll 0, {} -> %i{n}, {params}", before.join(", ")).unwrap();
            self.statements(depth + 1);
            let chains = self.chains.join(", ");
            writeln!(self.text, "%j{n} = iadd %i{n}, 3\n%more{n}:b1 = ult %i{n}, local_id.x\n^t{n} = if %more{n}")
                .unwrap();
            writeln!(self.text, "continue ^c{n} %j{n}, {chains}\nelse\nbreak ^c{n} {chains}\nend\nunreachable")
                .unwrap();
        } else {
            writeln!(self.text, "%low{n}:b1 = ult local_id.x, {}\n^c{n} = if %low{n}", n % 8).unwrap();
            self.statements(depth + 1);
            writeln!(self.text, "break ^c{n} {}\nelse\nbreak ^c{n} {}", self.chains.join(", "), before.join(", "))
                .unwrap();
        }
        let results = self.renew();
        writeln!(self.text, "end -> {results}").unwrap();
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.random.pick(&[1, 2, 4]) {
            if depth < 2 && self.random.next().is_multiple_of(3) { self.construct(depth) } else { self.arithmetic() }
        }
    }
}

#[test]
fn pairing_keeps_results() {
    let mut paired = 0;
    for seed in 0..400 {
        let each = |line: &dyn Fn(usize) -> String| (0..CHAINS).map(line).collect::<String>();
        let loads = each(&|chain| format!("%in{chain}:b16 = load.global[+{}] arg0:b64, %at\n", 2 * chain));
        let text = format!("function fn0 \"main\"\n%at = shl local_id.x, 3\n{loads}");
        let chains = std::array::from_fn(|chain| format!("%in{chain}"));
        let mut generator = Generator { random: Random(seed), text, names: 0, chains };
        generator.statements(0);
        let Generator { text, chains, mut random, .. } = generator;
        let stores = each(&|chain| format!("store.global[+{}] arg16:b64, %at, {}\n", 2 * chain, chains[chain]));
        let kernel = parse(8, &format!("{text}{stores}return"));
        // Magnitudes from 0.5 to 1 keep most results finite.
        let input: Vec<u64> = (0..8).map(|_| random.next() & 0x83ff_83ff_83ff_83ff | 0x3800_3800_3800_3800).collect();
        let rewritten = optimised(&kernel, &sm_90());
        let text = print(&rewritten);
        assert!(run(&kernel, &input) == run(&rewritten, &input), "seed {seed}\n{}{text}", print(&kernel));
        paired += usize::from(text.contains("2[exact]"));
    }
    assert!(paired > 100, "only {paired} kernels have pairs");
}
