"""A run's README, which the Hugging Face hub shows as its model card."""

import json
import os
import textwrap

from edgecache.models.config import is_module_backbone, read_config
from edgecache.models.provenance import redact_provenance
from edgecache.pipelines.report.summary import format_headline_scores, summarize_run
from edgecache.system.outputs import has_valid_trailer, write_output
from edgecache.system.plurals import format_count
from edgecache.system.tables import format_markdown_table
from edgecache.train.runs.directory import RunDirectory

_PURPOSE = "model card"
_TEMPLATE = """\
---
library_name: edgecache
pipeline_tag: image-classification
tags: [edgecache, sketch-recognition]
---

# A classifier of {class_count}, made with edgecache

```python
import edgecache

classifier = edgecache.load_classifier("hf-hub:OWNER/NAME"{arguments})  # or this directory
print(classifier.predict("drawing.png"))
```

{scores}

`recipe.yaml` has every setting, and `report.html` the training curves and errors. The terms of the
backbone and of the training images may apply to this model. The edge detectors that come with
edgecache were fitted on BSDS500, which is for non-commercial research and education.

{metadata}
"""


def write_model_card(run: RunDirectory) -> None:
    """Write the model card, unless the user has written or edited the file.

    Provenance records are redacted, as they are in the model file.
    """
    if os.path.lexists(run.card) and not has_valid_trailer(run.card, _PURPOSE):
        return
    summary = summarize_run(run.path)
    metadata = {key: summary[key] for key in ("backbone", "pretraining", "size", "classes")}
    metadata["lessons"] = list(map(str, redact_provenance(read_config(run.model).lessons)))
    card = _TEMPLATE.format(
        arguments=", backbone=module" if is_module_backbone(summary["backbone"]) else "",
        class_count=format_count(len(summary["classes"]), "class"),
        scores=format_markdown_table(
            ("Tested on", "Result"), format_headline_scores(summary).items()
        ),
        # A code block keeps Markdown in the user's class names from being rendered.
        metadata=textwrap.indent(json.dumps(metadata, indent=2, ensure_ascii=False), "    "),
    )
    write_output(run.card, _PURPOSE, card.encode(errors="replace"))
