"""What a cell says about itself: its format, its unit, its error and its encoding."""

import json
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
import xlwt

from bocli.store import units
from tests.conftest import declare, write
from tests.sheets import OpenSheet


def campaign(unit=None):
    objective = json.dumps({"goal": "maximize"} | ({"unit": unit} if unit else {}))
    declare(f"parameters: {{time: {{type: continuous, bounds: [0, 2000], unit: min}}}}\nobjectives: {{y: {objective}}}")


def column(bo, name="y"):
    return [row[name] for row in bo("trials").rows]


def xlsx(values, form="General"):
    book = openpyxl.Workbook()
    for row in [("time", "y"), *enumerate(values)]:
        book.active.append(row)
    for cell in book.active["B"]:
        cell.number_format = form
    book.save("r.xlsx")
    return "r.xlsx"


def xls(values, form):
    sheet = (book := xlwt.Workbook()).add_sheet("Results")
    for index, (time, value) in enumerate([("time", "y"), *enumerate(values)]):
        sheet.write(index, 0, time)
        sheet.write(index, 1, value, xlwt.easyxf(num_format_str=form))
    book.save("r.xls")
    return "r.xls"


def ods(values, _):
    def text(word):
        return f'<table:table-cell office:value-type="string"><text:p>{word}</text:p></table:table-cell>'

    def number(value, kind):
        return f'<table:table-cell office:value-type="{kind}" office:value="{value}"/>'

    rows = [
        text("time") + text("y"),
        *(number(time, "float") + number(y, "percentage") for time, y in enumerate(values)),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    sheet = f'<office:spreadsheet><table:table table:name="Results">{body}</table:table></office:spreadsheet>'
    with ZipFile("r.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>",
        )
    return "r.ods"


def csv(values, _=None):
    write("r.csv", "time,y\n" + "".join(f"{time},{value}\n" for time, value in enumerate(values)))
    return "r.csv"


class TestPercentages:
    FILES = pytest.mark.parametrize(
        ("save", "values"),
        [*((save, [0.82, 0.675, 0.55]) for save in (xlsx, xls, ods)), (csv, ["82.0%", "67.5 %", "55%"])],
    )

    @FILES
    def test_are_read_as_they_show_where_that_is_the_unit(self, bo, save, values):
        campaign("%")
        bo("observe", "--file", save(values, "0.0%"))
        assert column(bo) == ["82", "67.5", "55"]

    @FILES
    def test_are_refused_with_both_readings_where_it_is_not(self, bo, save, values):
        campaign()
        assert '"55%" could be 55 or 0.55' in bo("observe", "--file", save(values, "0%"), status=2).err

    def test_are_not_scaled_where_the_format_only_adds_the_sign(self, bo):
        campaign("wt%")
        bo("observe", "--file", xlsx([82, 0.5], '0.0"%"'))
        assert column(bo) == ["82", "0.5"]

    def test_make_a_bare_fraction_among_them_doubtful(self, bo):
        campaign("%")
        assert "could be 0.675% or 67.5%" in bo("observe", "--file", csv(["82%", 0.675]), status=2).err

    def test_can_be_typed_into_trials_csv_and_a_format_there_changes_nothing(self, bo):
        campaign("%")
        bo("observe", "--file", csv([82, 0.5]))
        OpenSheet().save(y=".0%")
        OpenSheet().add(time=9, y="55%").save()
        assert column(bo) == ["82", "0.5", "55"]


class TestWorkbooks:
    @pytest.mark.parametrize(
        ("cell", "message"), [("#DIV/0!", '"#DIV/0!" is not a number'), ("=1+1", "without its value")]
    )
    def test_name_a_result_that_is_an_error_or_was_never_calculated(self, bo, cell, message):
        campaign()
        told = bo("observe", "--file", xlsx([1, cell]), status=2).err
        assert (told[:13], message in told) == ("r.xlsx:3: y: ", True)

    def test_are_read_from_the_visible_sheet(self, bo):
        campaign()
        book = openpyxl.load_workbook(xlsx([1]))
        book.copy_worksheet(book.active)["B2"] = 2
        book.active, book.worksheets[0].sheet_state = 1, "hidden"
        book.save("r.xlsx")
        bo("observe", "--file", "r.xlsx")
        assert column(bo) == ["2"]

    def test_give_a_merged_setting_to_each_of_its_rows_and_a_merged_result_to_one(self, bo):
        campaign()
        book = openpyxl.load_workbook(xlsx([1, 2, 3, 4, 5]))
        for span in ("A2:A3", "B4:B5"):
            book.active.merge_cells(span)
        book.save("r.xlsx")
        bo("observe", "--file", "r.xlsx")
        assert (column(bo, "time"), column(bo)) == (["0", "0", "2", "4"], ["1", "2", "3", "5"])

    def test_keep_all_digits_and_the_unit_that_a_format_shows(self, bo):
        campaign("MPa")
        assert "another unit" in bo("observe", "--file", xlsx([1.2345], '0.0 "kPa"'), status=2).err
        bo("observe", "--file", xlsx([1.2345], '0.0 "MPa"'))
        assert column(bo) == ["1.2345"]


class TestUnits:
    @pytest.mark.parametrize(
        "text", ["time,y (mPa)\n1,2", "time (h),y\n1,2", "time [s],y\n1,2", "time,y\nh,MPa\n1,2", "time,y\n1,2 GPa"]
    )
    def test_another_is_refused(self, bo, text):
        campaign("MPa")
        write("r.csv", text)
        told = bo("observe", "--file", "r.csv", status=2).err
        assert ("another unit" in told, "--rename" in told, told.count("\n")) == (True, False, 1)

    @pytest.mark.parametrize(
        "text", ["Time (minutes),Y [MPa]\n1,2", "TIME / MIN,Y (MPA)\n1,2", "time,y\nmin,MPa\n1,2", "time,y\n1 min,2MPa"]
    )
    def test_the_declared_one_is_read_in_any_spelling(self, bo, text):
        campaign("MPa")
        write("r.csv", text)
        bo("observe", "--file", "r.csv")
        assert (column(bo, "time"), column(bo)) == (["1"], ["2"])

    @pytest.mark.parametrize(
        ("written", "declared"), [("MW", "mW"), ("mm", "mM"), ("wt%", "mol%"), ("K", "°C"), ("Mpa", "mPa")]
    )
    def test_these_differ(self, written, declared):
        assert not units.are_same(written, declared)

    @pytest.mark.parametrize(
        ("written", "declared"), [("ml", "mL"), ("um", "µm"), ("cm^2", "cm²"), ("degC", "℃"), ("hv", "HV")]
    )
    def test_these_are_the_same(self, written, declared):
        assert units.are_same(written, declared)


class TestResults:
    def test_can_have_an_error_or_say_that_the_trial_failed(self, bo):
        campaign("HV")
        bo("observe", "--file", csv(["12.3 ± 0.8", "(5 +/- 1) HV", "Failed", "to do"]))
        bo("observe", "time=9", "y=7±2")
        bo("observe", "time=10", "y=failed")
        assert (column(bo), column(bo, "y_sem")) == (["12.3", "5", "", "7", ""], ["0.8", "1", "", "2", ""])
        assert column(bo, "status")[2::2] == ["failed", "failed"]

    @pytest.mark.parametrize(("cell", "message"), [("310 ± 2%", "error in percent"), ("1.2 ± 0.1e-3", "power of ten")])
    def test_with_an_error_that_has_two_readings_are_refused(self, bo, cell, message):
        campaign()
        assert message in bo("observe", "--file", csv([cell]), status=2).err

    @pytest.mark.parametrize("cell", ["a" + " " * 100_000 + "b", "1±" * 50_000 + "("], ids=["blanks", "signs"])
    def test_of_any_length_are_refused_if_they_are_not_numbers(self, bo, cell):
        campaign()
        assert "not a number" in bo("observe", "--file", csv([cell]), status=2).err
        assert column(bo) == []

    def test_can_share_a_power_of_ten_with_their_error(self, bo):
        campaign()
        bo("observe", "--file", csv(["(1.2 ± 0.1)e-3"]))
        assert (column(bo), column(bo, "y_sem")) == (["0.0012"], ["0.0001"])

    def test_have_their_standard_deviations_named(self, bo):
        campaign()
        write("r.csv", "time,y,y_sd\n1,2,0.1\n")
        assert '--rename "y_sd=y_sem"' in bo("observe", "--file", "r.csv").err

    def test_with_a_point_among_semicolons_need_another_number_to_show_what_it_means(self, bo):
        campaign()
        write("r.csv", "time;y\n1;1.250\n2;980\n")
        assert "could be 1250 or 1.250" in bo("observe", "--file", "r.csv", status=2).err
        write("r.csv", "time;y\n1;1.250\n2;980.5\n")
        bo("observe", "--file", "r.csv")
        assert column(bo) == ["1.25", "980.5"]

    def test_that_are_all_wrong_in_one_way_get_one_message(self, bo):
        campaign()
        told = bo("observe", "--file", csv([f"{value}%" for value in range(40)]), status=2).err
        assert (told.count("\n"), "The same goes for lines 3, 4, 5" in told) == (1, True)


class TestEncodings:
    @pytest.mark.parametrize(
        ("encoding", "note"),
        [
            ("gbk", "样品开裂"),
            ("cp932", "割れあり"),
            ("cp1250", "pęknięta"),
            ("cp1250", "čistý"),
            ("cp1251", "треснул"),
            ("cp1252", "très"),
        ],
    )
    def test_one_that_could_be_another_is_refused_until_it_is_named(self, bo, encoding, note):
        campaign()
        Path("r.csv").write_bytes(f"time,y,note\n1,2,{note}\n".encode(encoding))
        assert "--encoding" in bo("observe", "--file", "r.csv", status=2).err
        bo("observe", "--file", "r.csv", "--encoding", encoding)
        assert column(bo, "note") == [note]

    @pytest.mark.parametrize(("label", "note"), [("Ar", "geprüft, 5 µm ± 1, 20 °C, g/cm³, café"), ("crème", "très")])
    def test_windows_1252_is_read_where_its_letters_or_the_campaigns_labels_leave_no_doubt(self, bo, label, note):
        declare(
            f"parameters: {{base: {{type: categorical, values: [{label}, N2]}}}}\nobjectives: {{y: {{goal: maximize}}}}"
        )
        Path("r.csv").write_bytes(f'base,y,note\n{label},2,"{note}"\n'.encode("cp1252"))
        bo("observe", "--file", "r.csv")
        assert column(bo, "note") == [note]

    @pytest.mark.parametrize("encoding", ["klingon", "ascii", "hex"])
    def test_a_wrong_name_is_refused(self, bo, encoding):
        campaign()
        write("r.csv", "time,y,note\n1,2,é\n")
        assert encoding in bo("observe", "--file", "r.csv", "--encoding", encoding, status=2).err
