//! Builds each rule's pattern at every width, and evaluates it before and after optimisation.

use weftc_ir::float::{Denormals, Mode, Rounding};
use weftc_ir::{Alu, Flags, FloatModes, Op, Signature, Target, Type, Value, eval, verify};

use crate::harness::{Random, Row, WIDTHS, optimised, per_lane, print, run};

const LANES: usize = 256;
const INSTANCES: usize = 40;

struct Pattern<'a> {
    words: std::slice::Iter<'a, &'a str>,
    random: &'a mut Random,
    /// The width of what comparisons compare.
    compared: Type,
    names: Vec<(&'a str, Value)>,
    operations: Vec<Value>,
}

impl Pattern<'_> {
    fn build(&mut self, row: &mut Row, ty: Type, is_count: bool) -> Value {
        let word = *self.words.next().unwrap();
        if let Some(&(_, value)) = self.names.iter().find(|(name, _)| *name == word) {
            return value;
        }
        let value = match word.as_bytes() {
            &[letter @ b'a'..=b'd'] => row.input((letter - b'a').into(), ty),
            [b'A'..=b'D'] if is_count => row.builder.u32(self.random.next() as u32 % self.compared.bits()),
            [b'A'..=b'D'] => row.builder.constant(ty, self.random.bits(ty)),
            b"true" | b"false" => return row.builder.constant(Type::B1, (word == "true").into()),
            [b'-' | b'0'..=b'9', ..] => {
                let float = || ty.float_format().map_or(0, |format| format.nearest(word.parse().unwrap()));
                return row.builder.constant(ty, word.parse::<i64>().map_or_else(|_| float(), |bits| bits as u64));
            }
            _ => return self.operation(row, *Alu::ALL.iter().find(|alu| alu.name() == word).unwrap(), ty),
        };
        self.names.push((word, value));
        value
    }

    fn operation(&mut self, row: &mut Row, alu: Alu, ty: Type) -> Value {
        let operand = |index| match (alu.signature(), index) {
            (Signature::Shift, 1) => (Type::B32, true),
            (Signature::Select, 0) => (Type::B1, false),
            (Signature::IntegerCompare | Signature::FloatCompare, _) => (self.compared, false),
            (Signature::Extend | Signature::FloatToFloat, _) => {
                (Type::from_bits(ty.bits() / 2).unwrap_or(Type::B1), false)
            }
            _ => (ty, false),
        };
        let widths: Vec<_> = (0..alu.arity()).map(operand).collect();
        let args: Vec<_> = widths.into_iter().map(|(ty, is_count)| self.build(row, ty, is_count)).collect();
        self.operations.push(row.builder.push(Op::Alu(alu), ty, &args));
        self.operations[self.operations.len() - 1]
    }
}

/// Gives whether the optimiser changed the pattern.
fn check_instance(rule: &str, ty: Type, compared: Type, random: &mut Random) -> bool {
    let words: Vec<&str> = rule.split([' ', '(', ')', ',']).filter(|word| !word.is_empty()).collect();
    let disturbs = |flag| words.iter().skip_while(|&&word| word != "disturbs").any(|&word| word == flag);
    let names = [("nan", Flags::KEEP_NAN), ("inf", Flags::KEEP_INF), ("zero", Flags::KEEP_SIGNED_ZERO)];
    let may_disturb = random.pick(&[true, false]);
    let given_up: Flags = names.iter().filter(|(name, _)| may_disturb && disturbs(*name)).map(|name| name.1).collect();
    let rounding = random.pick(&[Rounding::NearestEven, Rounding::Down]);
    let modes = FloatModes([Mode { rounding, denormals: random.pick(&[Denormals::Any, Denormals::Flush]) }; 3]);
    let mut pattern = Pattern { words: words.iter(), random, compared, names: Vec::new(), operations: Vec::new() };
    let kernel = per_lane(LANES, modes, |row| {
        row.builder.float_flags = Flags::EXACT - given_up;
        pattern.build(row, ty, false)
    });
    if verify(&kernel).is_err() {
        return false;
    }
    let (operations, function) = (pattern.operations, kernel.entry());
    let Op::Alu(root) = function[operations[operations.len() - 1]].op else { unreachable!() };
    let input: Vec<u64> = (0..4 * LANES).map(|_| random.bits(compared)).collect();
    let rewritten = optimised(&kernel, &Target::universal(32));
    let (expected, found) = (run(&kernel, &input), run(&rewritten, &input));
    for at in (0..input.len()).step_by(4) {
        let (row, expected, found) = (&input[at..at + 4], expected[at], found[at]);
        let excused = ty.float_format().filter(|_| root.is_float()).is_some_and(|format| {
            let values = || row.iter().chain([&expected]).map(|&bits| format.value(bits & ty.mask()));
            format.is_nan(expected) && format.is_nan(found)
                || given_up.contains(Flags::KEEP_NAN) && values().any(f64::is_nan)
                || given_up.contains(Flags::KEEP_INF) && values().any(f64::is_infinite)
                || given_up.contains(Flags::KEEP_SIGNED_ZERO) && (expected | found) & !format.sign() == 0
        });
        let is_variable_shift = root.signature() == Signature::Shift && words[2] == "a";
        let unspecified = is_variable_shift && !eval::is_specified(root, ty, ty, [0, row[0] & 0xffff_ffff, 0]);
        let same = expected == found || excused || unspecified;
        assert!(
            same,
            "`{rule}` on {row:x?} gives {found:#x}, not {expected:#x}\n{}{}",
            print(&kernel),
            print(&rewritten)
        );
    }
    let shape = |function: &weftc_ir::Function, value| {
        let constants = function.args(value).iter().filter_map(|&arg| function.as_constant(arg));
        (function[value].op, constants.collect::<Vec<_>>())
    };
    let left: Vec<_> = rewritten.entry().body.iter().map(|&value| shape(rewritten.entry(), value)).collect();
    let wanted: Vec<_> = operations.iter().map(|&value| shape(function, value)).collect();
    let count = |list: &[_], shape| list.iter().filter(|&found| found == shape).count();
    wanted.iter().any(|shape| count(&left, shape) < count(&wanted, shape))
}

#[test]
fn every_rule_applies_and_keeps_what_it_must() {
    let random = &mut Random(4);
    for rule in
        include_str!("../../src/rules/rules.txt").lines().filter(|line| line.contains("=>") && !line.starts_with('#'))
    {
        let mut applied = false;
        for (&ty, _) in WIDTHS.iter().flat_map(|ty| (0..INSTANCES).map(move |instance| (ty, instance))) {
            let compared = if ty == Type::B1 { random.pick(&WIDTHS[1..]) } else { ty };
            applied |= check_instance(rule, ty, compared, random);
        }
        assert!(applied, "`{rule}` never applied");
    }
}
