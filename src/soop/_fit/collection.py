"""Gathering a forest's trees as threads finish them, without ever holding the forest twice."""

import threading

import numpy as np

from soop._model.trees import SECTIONS, Trees, count_trees, join_trees, room_for_trees, sections_of, slice_trees


class Collection:
    def __init__(self) -> None:
        self._trees = room_for_trees(0, (0, 0, 0, 0))
        self.n_stored = 0
        self._early: dict[int, Trees] = {}
        self._lock = threading.Lock()

    def expect(self, n_trees: int) -> None:
        starts = np.pad(self._trees.starts, ((0, n_trees - self.n_stored), (0, 0)))
        self._trees = self._trees._replace(starts=starts)

    def add(self, first: int, part: Trees) -> None:
        """Copy in the trees from number `first`. Parts may come in any order."""
        with self._lock:
            if first != self.n_stored:
                self._early[first] = join_trees([part])
                return
            self._store(part)
            while self.n_stored in self._early:
                self._store(self._early.pop(self.n_stored))

    def _store(self, part: Trees) -> None:
        starts, first, stop = self._trees.starts, self.n_stored, self.n_stored + count_trees(part)
        starts[first : stop + 1] = starts[first] + part.starts
        for field, section in enumerate(SECTIONS):
            array, begin, end = self._trees[field], starts[first, section], starts[stop, section]
            if end > len(array):
                # A forest's trees are of like size, and room that is never written to takes no memory.
                array = np.empty(int(end * (1.25 * count_trees(self._trees) / stop)), array.dtype)
                array[:begin] = self._trees[field][:begin]
                self._trees = Trees._make(array if k == field else old for k, old in enumerate(self._trees))
            array[begin:end].view(np.uint8)[:] = part[field].view(np.uint8)
        self.n_stored = stop

    def view(self) -> Trees:
        """The trees so far. It must be dropped before `finish`."""
        return slice_trees(self._trees, 0, self.n_stored)

    def finish(self) -> Trees:
        for array, section in sections_of(self._trees):
            array.resize(self._trees.starts[-1, section], refcheck=False)
        return self._trees
