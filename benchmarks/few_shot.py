"""The few-shot peer: SetFit on the same encoder, through its own library."""

from pathlib import Path

from benchmarks.systems import ENCODER, Predictor, System
from benchmarks.tasks import Task, joined_texts

_PAIRS_A_ROW = 5  # of each kind; its default, every pair, would be 50 times the work at 500 rows


class SetFit(System):
    def fit(self, task: Task, seed: int, folder: Path) -> None:
        from datasets import Dataset
        from setfit import SetFitModel, Trainer, TrainingArguments

        model = SetFitModel.from_pretrained(ENCODER, head_params={"class_weight": "balanced"})
        rows = {"text": joined_texts(task.train), "label": task.train["label"].to_list()}
        arguments = TrainingArguments(
            output_dir=str(folder / "work"),
            num_iterations=_PAIRS_A_ROW,
            seed=seed,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        Trainer(model=model, args=arguments, train_dataset=Dataset.from_dict(rows)).train()
        model.save_pretrained(str(folder))

    def load(self, folder: Path, threads: int) -> Predictor:
        from setfit import SetFitModel

        return SetFitModel.from_pretrained(str(folder)).predict
