//! The loops that a nest's transformations leave, as a tree.

use crate::ast::directive::{LoopNest, Transformation, TransformationKind};

#[derive(Clone, Default)]
pub struct Shape {
    /// The loops directly inside. There are none around a body.
    pub inside: Vec<Shape>,
    /// The transformation that left code here to which no other can apply.
    pub closed_by: Option<&'static str>,
}

impl Shape {
    /// Gives the root, which is no loop itself but holds the outermost.
    pub fn of(nest: &LoopNest) -> Self {
        let (mut root, mut previous) = (Self::default(), Vec::new());
        for around in nest.loops_around_bodies() {
            let mut shape = &mut root;
            for (depth, each) in around.iter().enumerate() {
                if previous.get(depth) != Some(each) {
                    shape.inside.push(Self::default());
                }
                let last = shape.inside.len() - 1;
                shape = &mut shape.inside[last];
            }
            previous = around;
        }
        nest.transformations
            .iter()
            .for_each(|it| root.transform(it));
        root
    }

    pub fn at(&self, path: &[usize]) -> &Self {
        path.iter()
            .fold(self, |shape, &position| &shape.inside[position])
    }

    /// How many loops are nested perfectly inside, and the innermost of them.
    pub fn perfect_nest(&self) -> (usize, &Self) {
        match &self.inside[..] {
            [only] if only.closed_by.is_none() => {
                let (depth, innermost) = only.perfect_nest();
                (depth + 1, innermost)
            }
            _ => (0, self),
        }
    }

    /// How many loops there are inside, at any depth.
    pub fn size(&self) -> usize {
        self.inside.iter().map(|it| 1 + it.size()).sum()
    }

    fn around(inside: Vec<Self>) -> Self {
        Self {
            inside,
            closed_by: None,
        }
    }

    fn closed(by: &'static str, inside: Vec<Self>) -> Self {
        Self {
            inside,
            closed_by: Some(by),
        }
    }

    fn transform(&mut self, Transformation { path, kind }: &Transformation) {
        let Some((&first, outer)) = path.split_last() else {
            return;
        };
        let siblings = &mut outer
            .iter()
            .fold(self, |shape, &it| &mut shape.inside[it])
            .inside;
        let count = match kind {
            &TransformationKind::Fuse(count) => count,
            _ => 1,
        };
        let old: Vec<Self> = siblings.drain(first..first + count).collect();
        let new = match kind {
            TransformationKind::Tile(sizes) | TransformationKind::Stripe(sizes) => sizes
                .iter()
                .fold(old, |inside, _| vec![Self::around(inside)]),
            TransformationKind::Split(counts) => vec![old[0].clone(); counts.len()],
            TransformationKind::Fuse(_) => vec![Self::around(vec![Self::closed("fuse", old)])],
            TransformationKind::UnrollPartial(_) => {
                vec![Self::around(vec![Self::closed("unroll", old)])]
            }
            TransformationKind::Unroll { .. } => vec![Self::closed("unroll", old)],
            TransformationKind::Reverse | TransformationKind::Interchange(_) => old,
        };
        siblings.splice(first..first, new);
    }
}
