//! The threads that are blocked on a channel, oldest first.
//!
//! Elsewhere this is a `Vec`, whose removals take time in proportion to its length. Tens of thousands
//! of lanes may wait here, so it is a linked list, and each remembers its own place.

use super::select::Operation;
use super::waker::Entry;
use crate::cell::Cell;
use crate::iter;

/// The node of the one operation that this thread is blocked on.
#[thread_local]
static PLACE: Cell<usize> = Cell::new(0);

/// No node has this index.
const END: usize = usize::MAX;

struct Node {
    entry: Option<Entry>,
    previous: usize,
    /// For a node with no entry, the next such node.
    next: usize,
}

pub(super) struct Waiters {
    nodes: Vec<Node>,
    first: usize,
    last: usize,
    free: usize,
}

impl Waiters {
    pub fn new() -> Self {
        Self { nodes: Vec::new(), first: END, last: END, free: END }
    }

    pub fn is_empty(&self) -> bool {
        self.first == END
    }

    pub fn len(&self) -> usize {
        self.places().count()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.places().map(|(_, entry)| entry)
    }

    fn places(&self) -> impl Iterator<Item = (usize, &Entry)> {
        let mut next = self.first;
        iter::from_fn(move || {
            let (place, node) = (next, self.nodes.get(next)?);
            next = node.next;
            Some((place, node.entry.as_ref()?))
        })
    }

    /// Adds the calling thread's operation.
    pub fn push(&mut self, entry: Entry) {
        let node = Node { entry: Some(entry), previous: self.last, next: END };
        let place = self.free.min(self.nodes.len());
        match self.nodes.get_mut(place) {
            Some(free) => (self.free, *free) = (free.next, node),
            None => self.nodes.push(node),
        }
        *self.link_after(self.last) = place;
        self.last = place;
        PLACE.set(place);
    }

    /// Removes the calling thread's operation.
    pub fn remove_own(&mut self, oper: Operation) -> Option<Entry> {
        let is_own = self.nodes.get(PLACE.get())?.entry.as_ref()?.oper == oper;
        is_own.then(|| self.remove(PLACE.get()))?
    }

    pub fn remove_first(&mut self, mut accept: impl FnMut(&Entry) -> bool) -> Option<Entry> {
        let (place, _) = self.places().find(|(_, entry)| accept(entry))?;
        self.remove(place)
    }

    fn remove(&mut self, place: usize) -> Option<Entry> {
        let Node { previous, next, .. } = self.nodes[place];
        *self.link_after(previous) = next;
        *self.nodes.get_mut(next).map_or(&mut self.last, |node| &mut node.previous) = previous;
        (self.nodes[place].next, self.free) = (self.free, place);
        self.nodes[place].entry.take()
    }

    fn link_after(&mut self, place: usize) -> &mut usize {
        self.nodes.get_mut(place).map_or(&mut self.first, |node| &mut node.next)
    }
}
