//! Length fields, and the blocks that they count. An edit that changes a block's size fails the
//! format's checks, unless these change with it. The idea is FrameShift's.

use super::{dial::Field, difference, replace};
use fastrand::Rng;
use std::{ops::Range, rc::Rc};

/// A trial adds so many bytes, which are whole items of most sizes.
const GROWTH: usize = 12;
/// A wrong length loses at least so many edges; the bytes that make it right bring back half.
const LEAST_LOSS: usize = 3;
/// Where counting may start, from the field's end. The furthest is first, since bytes can often be
/// added inside a block, but not after it.
const OFFSETS: [isize; 11] = [8, 4, 2, 1, 0, -1, -2, -3, -4, -6, -8];
/// For a block of blocks, in which zeros are no item.
const OFFSETS_FOR_DOUBLING: [isize; 3] = [4, 0, -4];
const MOST_FRAMES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Frame {
    field: Field,
    /// Where the block starts.
    start: usize,
}

/// Of one input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frames(Rc<[Frame]>);

/// One span that has been replaced.
struct Change {
    old: Range<usize>,
    new: Range<usize>,
}

impl Frame {
    fn end(self, input: &[u8]) -> usize {
        self.start + self.field.read(input) as usize
    }

    /// None if the change has touched its field.
    fn after(self, Change { old, new }: &Change) -> Option<Self> {
        let moved = |at: usize| at + new.end - old.end;
        if self.field.at >= old.end {
            let start = if self.start >= old.end { moved(self.start) } else { self.start };
            return Some(Self { field: Field { at: moved(self.field.at), ..self.field }, start });
        }
        (self.field.end() <= old.start).then_some(self)
    }
}

impl Change {
    fn between(parent: &[u8], child: &[u8]) -> Self {
        let new = difference(parent, child);
        Self { old: new.start..parent.len() - (child.len() - new.end), new }
    }
}

impl Frames {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Makes the lengths in a mutant count what they did in its parent.
    pub fn mend(&self, parent: &[u8], mutant: &mut [u8], random: &mut Rng) {
        if !self.0.is_empty() && parent.len() != mutant.len() {
            // What is added at a block's very end may be the next block as well.
            self.adjust(parent, mutant, &Change::between(parent, mutant), || random.bool());
        }
    }

    /// Those that a child of their input still has.
    pub fn passed_on(&self, parent: &[u8], child: &[u8]) -> Self {
        if self.0.is_empty() {
            return self.clone();
        }
        // Mended lengths differ too, so the edit itself is found from the end.
        let mut unmended = child.to_vec();
        let shared = parent.iter().rev().zip(child.iter().rev()).take_while(|(a, b)| a == b);
        let edit_end = parent.len().min(child.len()) - shared.count();
        for Frame { field, .. } in self.0.iter().filter(|frame| frame.field.end() <= edit_end) {
            field.write(field.read(parent), &mut unmended);
        }
        let change = Change::between(parent, &unmended);
        let is_in_place = parent.len() == child.len();
        let moved = |frame: &Frame| if is_in_place { Some(*frame) } else { frame.after(&change) };
        let fits = |frame: &Frame| frame.end(child) <= child.len();
        Self(self.0.iter().filter_map(moved).filter(fits).collect())
    }

    fn adjust(
        &self,
        parent: &[u8],
        mutant: &mut [u8],
        change @ Change { old, new }: &Change,
        mut grows_at_its_end: impl FnMut() -> bool,
    ) {
        for frame in self.0.iter().filter(|frame| frame.start <= old.start) {
            let end = frame.end(parent);
            let new_end = match end {
                _ if end < old.start || (end == old.start && !grows_at_its_end()) => continue,
                _ if end < old.end => end.min(new.end),
                _ => end + new.end - old.end,
            };
            let length = (new_end - frame.start) as i128;
            if let Some(Frame { field, .. }) = frame.after(change)
                && length <= field.greatest()
            {
                field.write(length, mutant);
            }
        }
    }
}

/// A guess at a field's block, and a way to make that longer.
#[derive(Clone, Copy)]
struct Growth {
    start: usize,
    /// Else zeros are added.
    doubles: bool,
}

/// Finds an input's frames. A field is a length if raising it loses edges, which come back when as
/// many bytes are added where its block would end.
pub struct FrameSearch {
    input: Rc<[u8]>,
    frames: Frames,
    /// The next is last. Outer lengths come first, so that they are known when inner blocks grow.
    fields: Vec<Field>,
    /// What is left to try for that field, once raising it has lost edges.
    growths: Vec<Growth>,
    /// The most edges that a growth may lose, and the best start so far.
    best: (usize, Option<usize>),
}

impl FrameSearch {
    pub fn new(input: Rc<[u8]>, frames: Frames) -> Self {
        let fields = (0..input.len()).rev().flat_map(|low| candidates(&input, low)).collect();
        let mut search = Self { input, frames, fields, growths: Vec::new(), best: (0, None) };
        search.pass_known();
        search
    }

    pub fn frames(&self) -> &Frames {
        &self.frames
    }

    /// Writes its next input, and says whether it has one. That must then be observed.
    pub fn write(&self, trial: &mut Vec<u8>) -> bool {
        let Some(&field) = self.fields.last() else { return false };
        self.input[..].clone_into(trial);
        let mut added = &[0; GROWTH][..];
        if let Some(&Growth { start, doubles }) = self.growths.last() {
            let end = Frame { field, start }.end(&self.input);
            added = if doubles { &self.input[start..end] } else { added };
            replace(trial, end..end, added);
            let change = Change { old: end..end, new: end..end + added.len() };
            self.frames.adjust(&self.input, trial, &change, || true);
        }
        field.write(field.read(&self.input) + added.len() as i128, trial);
        true
    }

    /// `lost` counts the edges of the input itself that the trial did not take.
    pub fn observe(&mut self, lost: usize) {
        let Some(&field) = self.fields.last() else { return };
        match self.growths.pop() {
            None if lost >= LEAST_LOSS => {
                (self.growths, self.best) = (growths(field, &self.input), (lost / 2, None));
            }
            Some(Growth { start, .. }) if lost <= self.best.0 => {
                self.best = (lost.saturating_sub(1), Some(start));
                self.growths.retain(|_| lost > 0);
            }
            _ => {}
        }
        if self.growths.is_empty() {
            if let Some(start) = self.best.1.take() {
                self.frames =
                    Frames([&self.frames.0[..], &[Frame { field, start }]].concat().into());
            }
            self.fields.pop();
            self.pass_known();
        }
    }

    fn pass_known(&mut self) {
        let is_known = |field: &mut Field| {
            let overlaps = |it: &Frame| it.field.at < field.end() && field.at < it.field.end();
            self.frames.count() >= MOST_FRAMES || self.frames.0.iter().any(overlaps)
        };
        while self.fields.pop_if(is_known).is_some() {}
    }
}

/// In each byte order, the widest field with that lowest byte that could count bytes of the input.
fn candidates(input: &[u8], low: usize) -> Vec<Field> {
    let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    if input[low] == 0 || input[low.saturating_sub(2)..input.len().min(low + 3)].iter().all(is_text)
    {
        return Vec::new();
    }
    let fits = |field: &Field| {
        let value = field.read(input);
        value <= input.len() as i128 && value + GROWTH as i128 <= field.greatest()
    };
    let widest = |is_big_endian| {
        [4, 2]
            .into_iter()
            .filter_map(|width| Field::around(low, width, is_big_endian, input))
            .find(fits)
    };
    let wide = Vec::from_iter([false, true].into_iter().filter_map(widest));
    let has_byte = wide.iter().any(|field| field.read(input) == input[low].into());
    let byte = Field::around(low, 1, false, input).filter(|byte| fits(byte) && !has_byte);
    byte.into_iter().chain(wide).collect()
}

/// The first to try is last.
fn growths(field: Field, input: &[u8]) -> Vec<Growth> {
    let at = |offsets: &'static [isize], doubles| {
        let starts = offsets.iter().rev().filter_map(|&it| field.end().checked_add_signed(it));
        starts.map(move |start| Growth { start, doubles })
    };
    let from_the_top = Growth { start: 0, doubles: false };
    let all = [from_the_top].into_iter().chain(at(&OFFSETS, false));
    let fits = |&Growth { start, doubles }: &Growth| {
        (field.end()..=input.len()).contains(&Frame { field, start }.end(input))
            && (!doubles || 2 * field.read(input) <= field.greatest())
    };
    at(&OFFSETS_FOR_DOUBLING, true).chain(all).filter(fits).collect()
}

#[cfg(test)]
mod tests {
    use super::{Rng, *};
    use proptest::prelude::*;

    /// Two blocks in an outer one, and a trailer.
    fn file(first: &[u8], second: &[u8]) -> Vec<u8> {
        let inner = |tag: u8, body: &[u8]| [&[tag, 0, body.len() as u8][..], body].concat();
        let body = [inner(0xe1, first), inner(0xe2, second)].concat();
        [&[0xfe], &(body.len() as u32).to_le_bytes()[..], &body, &[0xfd]].concat()
    }

    /// How many of the format's three checks fail.
    fn flaws(input: &[u8]) -> usize {
        let byte = |at: usize| input.get(at).map_or(0, |&byte| usize::from(byte));
        let second = 8 + 256 * byte(6) + byte(7);
        let end = second + 3 + 256 * byte(second + 1) + byte(second + 2);
        let checks = [byte(5 + byte(1)) == 0xfd, byte(second) == 0xe2, byte(end) == 0xfd];
        checks.into_iter().skip_while(|&holds| holds).count()
    }

    fn frames_of(input: &[u8], lost: impl Fn(&[u8]) -> usize) -> Frames {
        let (mut search, mut trial) = (FrameSearch::new(input.into(), Frames::default()), vec![]);
        while search.write(&mut trial) {
            search.observe(lost(&trial));
        }
        search.frames
    }

    #[test]
    fn nested_lengths_are_found_mended_and_passed_on() {
        let (parent, random) = (file(b"first one", b"second"), &mut Rng::with_seed(1));
        let frames = frames_of(&parent, |trial| 10 * flaws(trial));
        assert_eq!(frames.count(), 3);

        let mut child = parent.clone();
        replace(&mut child, 13..13, b" and longer");
        frames.mend(&parent, &mut child, random);
        assert_eq!(child, file(b"first and longer one", b"second"));

        let mut cut = child[..child.len() - 4].to_vec();
        frames.passed_on(&parent, &child).mend(&child, &mut cut, random);
        assert_eq!([cut, vec![0xfd]].concat(), file(b"first and longer one", b"sec"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn whatever_is_taken_for_a_frame_stays_within_every_descendant(
            inputs in prop::collection::vec(prop::collection::vec(0..6u8, 1..24), 2..8),
            seed: u64,
        ) {
            let random = std::cell::RefCell::new(Rng::with_seed(seed));
            let mut parent = inputs[0].clone();
            let mut frames = frames_of(&parent, |_| 9 * random.borrow_mut().usize(..2));
            for piece in &inputs[1..] {
                let (mut child, random) = (parent.clone(), &mut *random.borrow_mut());
                let start = random.usize(..child.len());
                replace(&mut child, start..random.usize(start..=parent.len()), piece);
                frames.mend(&parent, &mut child, random);
                (frames, parent) = (frames.passed_on(&parent, &child), child);
                prop_assert!(frames.0.iter().all(|frame| frame.end(&parent) <= parent.len()));
            }
        }
    }
}
