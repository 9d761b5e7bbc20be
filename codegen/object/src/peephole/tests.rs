//! The expected bytes and lengths are those of GNU `as`.

use super::assemble::Layout;
use super::encoding::Encoding;
use super::{Item, dispatch, frame, read, shorten};

fn bytes(hex: &str) -> Vec<u8> {
    let byte = |digits| u8::from_str_radix(digits, 16).unwrap();
    hex.split_whitespace().map(byte).collect()
}

fn rewritten(hex: &str, change: impl FnOnce(&mut Vec<Item>)) -> Vec<u8> {
    let (mut items, constants) = read::read(&bytes(hex), &[], [].into_iter()).unwrap();
    change(&mut items);
    Layout::new(&items, &constants, true).write(&[]).0.into()
}

#[test]
fn each_kind_of_encoding_has_its_length() {
    for hex in [
        "48 b8 01 02 03 04 05 06 07 08",    // movabs $.., %rax
        "66 81 7c 24 08 34 12",             // cmpw $0x1234, 8(%rsp)
        "f7 04 85 00 00 00 00 01 00 00 00", // testl $1, (,%rax,4)
        "f7 d8",                            // neg %eax
        "66 45 0f 3a 0a c1 09",             // roundss $9, %xmm9, %xmm8
        "f0 48 0f b1 0f",                   // lock cmpxchg %rcx, (%rdi)
        "c5 f9 70 c1 1b",                   // vpshufd $27, %xmm1, %xmm0
        "c4 c2 79 00 45 00",                // vpshufb (%r13), %xmm0, %xmm0
        "62 f2 fd 08 40 c1",                // vpmullq %xmm1, %xmm0, %xmm0
    ] {
        let (exact, padded) = (bytes(hex), bytes(&format!("{hex} 90 90 90 90")));
        assert_eq!(Encoding::decode(&padded).unwrap().bytes(), exact);
        assert!(Encoding::decode(&exact[..exact.len() - 1]).is_none());
    }
}

#[test]
fn code_that_is_not_understood_is_refused() {
    // A system call, a jump into an instruction, and an end that falls through.
    for hex in ["0f 05 c3", "74 01 31 c0 c3", "31 c0"] {
        assert!(read::read(&bytes(hex), &[], [].into_iter()).is_none());
    }
}

#[test]
fn a_jump_is_short_exactly_if_it_can_be() {
    for (gap, start) in [(127, "74 7f"), (128, "0f 84 80 00 00 00")] {
        let rest = format!("{} c3", "90 ".repeat(gap));
        let code = rewritten(&format!("0f 84 {gap:x} 00 00 00 {rest}"), |_| {});
        assert_eq!(code, bytes(&format!("{start} {rest}")));
    }
}

#[test]
fn a_leaf_loses_its_frame_and_keeps_its_constant_aligned() {
    let constant = "01 02 03 04 05 06 07 08";
    let padding = |count| "00 ".repeat(count);
    // movsd constant(%rip), %xmm0
    let framed = format!(
        "55 48 89 e5 f2 0f 10 05 14 00 00 00 48 89 ec 5d c3 {} {constant}",
        padding(15)
    );
    let bare = format!("f2 0f 10 05 08 00 00 00 c3 {} {constant}", padding(7));
    assert_eq!(
        rewritten(&framed, |items| _ = frame::simplify(items, false)),
        bytes(&bare)
    );
}

#[test]
fn a_frame_with_a_slot_stays() {
    // mov %rdi, 8(%rsp), in a frame of 16 bytes
    let long = "55 48 89 e5 48 83 ec 10 48 89 7c 24 08 48 83 c4 10 48 89 ec 5d c3";
    let short = "55 48 89 e5 48 83 ec 10 48 89 7d f8 c9 c3";
    assert_eq!(
        rewritten(long, |items| _ = frame::simplify(items, false)),
        bytes(short)
    );
}

#[test]
fn a_table_is_guarded_by_a_branch() {
    let look_up = "48 8d 0d 09 00 00 00 48 63 14 81 48 01 ca ff e2 08 00 00 00 09 00 00 00 c3 c3";
    let clamped = format!("55 b8 01 00 00 00 39 c7 0f 42 c7 {look_up}");
    let code = rewritten(&clamped, |items| {
        dispatch::unclamp(items);
        shorten::shorten(items);
    });
    assert_eq!(code, bytes(&format!("55 8b c7 83 f8 01 73 19 {look_up}")));
}
