from oloproof import OLD_ARTIFACT_KIND_V1, current_case, evaluator, system


@system(records=(OLD_ARTIFACT_KIND_V1,))
def bot(question):
    current_case().artifact(OLD_ARTIFACT_KIND_V1, {"pages": ["Atlas"]})
    return "See the atlas."


@evaluator(criterion="good", reads=(OLD_ARTIFACT_KIND_V1,))
def cites_a_page(case):
    return bool(case.artifacts[OLD_ARTIFACT_KIND_V1]["pages"])
