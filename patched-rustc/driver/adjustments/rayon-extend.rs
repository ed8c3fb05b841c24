/// Collects into pieces that lanes can join.
mod lanes {
    use gpustd_rayon::Pieces;

    use super::*;

    pub(super) fn extend<I: ParallelIterator, T: Send>(
        target: &mut Vec<T>,
        items: I,
        add: impl Fn(&mut Vec<T>, I::Item) + Send + Sync,
    ) {
        let pieces = items.fold(Vec::new, |mut piece: Vec<T>, item: I::Item| {
            add(&mut piece, item);
            piece
        });
        let all: Pieces<T> = pieces
            .map(Pieces::from)
            .reduce(Pieces::default, Pieces::join);
        all.append_to(target);
    }

    pub(super) fn collect<I: ParallelIterator>(items: I) -> Vec<I::Item> {
        let mut all: Vec<I::Item> = Vec::new();
        extend(&mut all, items, Vec::push);
        all
    }

    pub(super) fn extend_by_texts(
        target: &mut String,
        texts: impl ParallelIterator<Item = impl AsRef<str> + Send>,
    ) {
        // SAFETY: only whole texts are added, and all at once.
        extend(unsafe { target.as_mut_vec() }, texts, |piece, text| {
            piece.extend_from_slice(text.as_ref().as_bytes());
        });
    }

    pub(super) fn extend_by_chars(target: &mut String, chars: impl ParallelIterator<Item = char>) {
        // SAFETY: only whole characters are added, and all at once.
        extend(
            unsafe { target.as_mut_vec() },
            chars,
            |piece, character| match character.is_ascii() {
                true => piece.push(character as u8),
                false => piece.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
            },
        );
    }
}
