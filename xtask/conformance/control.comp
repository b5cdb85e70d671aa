#extension GL_EXT_null_initializer : require
#extension GL_EXT_expect_assume : require

struct Pair { uint count; vec2 place; };
shared uint cleared[100] = {};

uint search(uint wanted, out uint steps) {
    for (steps = 0; steps < 20; steps++) {
        for (uint inner = 0; inner < 4; inner++) {
            if (word(steps + inner) % 23 == wanted) return inner;
            if (word(inner) % 5 == steps) break;
        }
    }
    return 99;
}

uint classify(uint x) {
    uint result = 1;
    switch (x % 11) {
    case 0: result += 3;
    case 1: case 7: result *= 5; break;
    case 2: if (x > 1000) break; result = 8;
    default: result += 100;
    case 3: result ^= x; break;
    case 4: return 77;
    }
    return result;
}

uint sign_name(int x) {
    if (x < 0) return 1; else return 2;
}

Pair advance(Pair pair, inout uint total[3]) {
    total[pair.count % 3] += pair.count;
    return Pair(pair.count + 1, pair.place.yx);
}

void main() {
    SAME(cleared[word(0) % 100]);
    uint steps;
    SAME(search(word(0) % 23, steps)); SAME(steps); SAME(classify(word(1))); SAME(sign_name(int(word(2))));

    uint a = word(0), b = word(1), sum = 0;
    [[dont_unroll]] for (uint i = 0; i < word(2) % 9; i++) {
        uint swapped = a;
        a = b;
        b = swapped;
        if (a % 3 == 0) continue;
        switch (b % 4) {
        case 0: continue;
        case 1: break;
        default: sum += i;
        }
        sum += a;
    }
    SAME(a); SAME(b); SAME(sum);

    uint x = word(3) % 1000 + 1, turns = 0;
    do x = x % 2 == 0 ? x / 2 : 3 * x + 1; while (x != 1 && ++turns < 30);
    SAME(x); SAME(turns);
    while (true) {
        if (expectEXT(++x % 7 == 0, false)) break;
        [[unroll]] for (uint i = 0; i < 3; i++) turns += i * x;
    }
    assumeEXT(x % 7 == 0);
    SAME(turns);

    uint total[3] = {};
    Pair pair = Pair(word(0) % 5, real4(0).xy);
    for (uint i = 0; i < word(1) % 4; i++) pair = advance(pair, total);
    Pair chosen = word(2) % 2 == 0 ? pair : Pair(0, vec2(1));
    SAME(uvec4(total[0], total[1], total[2], chosen.count)); SAME(chosen.place.xyxy);
    if (word(4) % 2 == 0) return;
    SAME(1);
}
